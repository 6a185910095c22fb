package demo;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/** Starts workers on demand, which leave when they find the queue empty. */
public class LockPool {
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition idle = lock.newCondition();
    private final BlockingQueue<Runnable> queue;
    private final int max;
    private volatile int size;
    private volatile boolean closed;

    public LockPool(int core, int max, BlockingQueue<Runnable> queue) {
        this.max = max;
        this.queue = queue;
    }

    public void execute(Runnable task) {
        if (closed || !queue.offer(task)) throw new RejectedExecutionException();
        if (size < max) addWorker();
    }

    private void addWorker() {
        lock.lock();
        try {
            int before = size;
            if (before < max) {
                size = before + 1;
                new Worker().start();
            }
        } finally {
            lock.unlock();
        }
    }

    private void leave() {
        lock.lock();
        try {
            size--;
            if (!queue.isEmpty()) addWorker();
            idle.signalAll();
        } finally {
            lock.unlock();
        }
    }

    /** Waits for the workers to leave. */
    public void shutdown() throws InterruptedException {
        closed = true;
        lock.lock();
        try {
            while (size > 0) idle.await();
        } finally {
            lock.unlock();
        }
    }

    public boolean isTerminated() {
        return closed && size == 0;
    }

    private final class Worker extends Thread {
        Worker() {
            setDaemon(true);
        }

        @Override
        public void run() {
            for (Runnable task; (task = queue.poll()) != null; ) task.run();
            leave();
        }
    }
}
