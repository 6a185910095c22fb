import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;

/** A fixed number of workers, started at once, around one monitor. */
public class MonitorPool {
    private enum Phase { RUNNING, DRAINING, STOPPED }

    private final Deque<Runnable> backlog = new ArrayDeque<>();
    private final Thread[] workers;
    private final int capacity;
    private Phase phase = Phase.RUNNING;
    private int live;

    public MonitorPool(int threads, int capacity) {
        this.capacity = capacity;
        live = threads;
        workers = new Thread[threads];
        for (int place = 0; place < threads; place++) {
            workers[place] = new Thread(this::work);
            workers[place].start();
        }
    }

    public synchronized void execute(Runnable task) {
        if (phase != Phase.RUNNING || backlog.size() >= capacity) throw new RejectedExecutionException();
        backlog.addLast(task);
        notify();
    }

    private Runnable next() throws InterruptedException {
        synchronized (this) {
            while (true) {
                switch (phase) {
                    case STOPPED:
                        return null;
                    case DRAINING:
                        if (backlog.isEmpty()) return null;
                        break;
                    case RUNNING:
                        if (!backlog.isEmpty()) break;
                        wait();
                        continue;
                }
                return backlog.removeFirst();
            }
        }
    }

    private void work() {
        try {
            for (Runnable task; (task = next()) != null; ) task.run();
        } catch (InterruptedException stopped) {
            // Only shutdownNow interrupts.
        } finally {
            synchronized (this) {
                live--;
            }
        }
    }

    public synchronized void shutdown() {
        if (phase == Phase.RUNNING) phase = Phase.DRAINING;
        notifyAll();
    }

    public List<Runnable> shutdownNow() {
        List<Runnable> left = new ArrayList<>();
        synchronized (this) {
            phase = Phase.STOPPED;
            while (!backlog.isEmpty()) left.add(backlog.removeFirst());
        }
        for (Thread worker : workers) worker.interrupt();
        return left;
    }

    public synchronized boolean isTerminated() {
        return live == 0;
    }
}
