import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;

public class CountingPool extends ThreadPoolExecutor {
    private final AtomicInteger submitted = new AtomicInteger();

    public CountingPool(int core, int max, BlockingQueue<Runnable> queue) {
        super(core, max, 1, TimeUnit.HOURS, queue);
        prestartCoreThread();
    }

    @Override
    public void execute(Runnable task) {
        submitted.incrementAndGet();
        super.execute(task);
    }
}
