import java.util.*;
import java.util.concurrent.*;

public class Pools {
    /** A worker gives up its place only after it has decided to leave. */
    public static class LeavesLate implements Executor {
        final Deque<Runnable> queue = new ArrayDeque<>();
        final int max;
        int threads, completed;
        boolean closed;

        public LeavesLate(int max) { this.max = max; }

        public synchronized void execute(Runnable task) {
            if (closed) throw new RejectedExecutionException("closed with " + queue.size());
            queue.add(task);
            if (threads < max) { threads++; new Thread(this::work, "worker").start(); }
        }

        synchronized Runnable next() { completed++; return queue.poll(); }
        synchronized void leave() { threads--; }
        void work() { for (Runnable task; (task = next()) != null; ) task.run(); leave(); }
        public synchronized void shutdown() { closed = true; }
        public synchronized boolean isTerminated() { return closed && threads == 0; }
    }

    public static class LeavesInTime extends LeavesLate {
        LeavesInTime(int max) { super(max); }
        public static LeavesLate create(int core, int max, int queue) { return new LeavesInTime(max); }
        @Override synchronized Runnable next() { if (queue.isEmpty()) threads--; return super.next(); }
        @Override void leave() {}
    }

    /** Its workers can see it before its constructor has finished. */
    public static class StartsTooSoon {
        BlockingQueue<Runnable> queue = new LinkedBlockingQueue<>();
        int patience;

        public StartsTooSoon() {
            new Thread(() -> { try { while (patience >= 0) queue.take().run(); } catch (InterruptedException stop) {} }).start();
            patience = 3;
        }

        public void submit(Runnable task) { queue.add(task); }
    }

    public static class Fixed {
        final BlockingQueue<Runnable> queue = new LinkedBlockingQueue<>();
        final List<Thread> workers = new ArrayList<>();
        volatile boolean stopped;

        class Worker extends Thread {
            @Override public void run() {
                while (!stopped || !queue.isEmpty()) {
                    try { queue.take().run(); } catch (InterruptedException e) { System.out.printf("%s is woken%n", getName()); }
                }
            }
        }

        public Fixed(int threads) {
            for (int i = 0; i < threads; i++) { workers.add(new Worker()); workers.get(i).start(); }
        }

        public boolean submit(Runnable task) { return !stopped && queue.offer(task); }
        public void close() { stopped = true; workers.forEach(worker -> worker.interrupt()); }
    }

    public static class OverGrows {
        public static Executor create(int core, int max, int queue) { return task -> new Thread(task).start(); }
    }
}
