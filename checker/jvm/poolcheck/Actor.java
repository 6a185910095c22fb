package poolcheck;

import java.util.concurrent.Semaphore;

/** A thread that moves only when the stage lets it. */
final class Actor {
    /** Unwinds the threads that are left when a run is over. */
    static final class RunOver extends Error {
        RunOver() {
            super(null, null, false, false);
        }
    }

    private static final int MOST_UNWINDS = 1000;

    final Stage stage;
    final Thread thread;
    String name = "";
    volatile Operation pending;
    /** Kept here, since the real flag would disturb the thread while it is paused. */
    boolean interrupted;
    /** Within an operation, or setting the stage: what it does is no step of its own. */
    boolean busy;
    private final Semaphore turn = new Semaphore(0);
    private int unwinds;

    Actor(Stage stage, Thread thread) {
        this.stage = stage;
        this.thread = thread;
    }

    boolean canMove() {
        Operation next = pending;
        return next != null && (next.ready().getAsBoolean() || next.interruptible() && interrupted);
    }

    /** Called by the thread itself: waits for its turn, and then takes the step. */
    Object step(Operation operation, Operation.Body body) throws Throwable {
        if (!stage.isOver) {
            synchronized (thread) {
                pending = operation;
                thread.notifyAll();
            }
            turn.acquireUninterruptibly();
        }
        if (stage.isOver) {
            // Code that catches everything would otherwise spin for ever.
            if (++unwinds > MOST_UNWINDS) new Semaphore(0).acquireUninterruptibly();
            throw new RunOver();
        }
        busy = true;
        try {
            // A wait that need not block may or may not see the flag; the model says which.
            if (operation.interruptible() && interrupted
                    && (stage.cued("Interrupted") || !operation.ready().getAsBoolean())) {
                interrupted = false;
                throw new InterruptedException();
            }
            Object result = body.run();
            stage.performed(operation, result, null);
            return result;
        } catch (Throwable thrown) {
            stage.performed(operation, Operation.NOTHING, thrown);
            throw thrown;
        } finally {
            busy = false;
        }
    }

    void release() {
        pending = null;
        turn.release();
    }

    /** Whether it paused again, or ended, in time. The JVM notifies a thread's object at its end. */
    boolean settles(long milliseconds) throws InterruptedException {
        long deadline = System.nanoTime() + milliseconds * 1_000_000;
        synchronized (thread) {
            while (pending == null && thread.isAlive()) {
                if (System.nanoTime() > deadline) return false;
                thread.wait(50);
            }
        }
        return true;
    }
}
