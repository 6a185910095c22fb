package poolcheck;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/** Calls on the JDK's own locks, queues and threads. Each goes ahead only once it cannot block. */
final class Calls {
    private Calls() {}

    static Object take(Actor me, Site site, Operation described, Object receiver, Object[] given) throws Throwable {
        String name = site.name;
        Object[] arguments = given.clone();
        int count = arguments.length;
        boolean hasUnit = count >= 2 && arguments[count - 1] instanceof TimeUnit;
        boolean timed = hasUnit || name.equals("awaitNanos")
                || Set.of("wait", "join").contains(name) && count > 0 && !arguments[0].equals(0L);
        if (hasUnit) arguments[count - 2] = 0L;
        Object[] shown = java.util.Arrays.copyOf(given, hasUnit ? count - 2 : timed ? 0 : count);
        Operation operation = new Operation(
                site.number, described.object(), described.holder(), timed ? name + " timed" : name, shown);
        Operation.Body real = Hook.body(site, receiver, arguments);
        Waiting waiting = me.stage.waiting;

        if (receiver instanceof Condition || site.implementer(receiver) == Object.class) {
            boolean woken = waiting.onCondition(me, operation, receiver);
            return name.equals("awaitNanos") ? (woken ? given[0] : 0L) : woken;
        }
        if (receiver instanceof SynchronousQueue && Set.of("offer", "put", "poll", "take").contains(name)) {
            return waiting.handOff(me, operation, receiver);
        }
        if (receiver instanceof Thread thread && site.implementer(thread) == Thread.class) {
            return onThread(me, operation, name, thread, real);
        }
        if (receiver instanceof ReentrantLock lock) return waiting.onLock(me, operation, lock, real);
        if (name.equals("iterator") && receiver instanceof Set<?> set) {
            me.step(operation, () -> Operation.NOTHING);
            return inModelsOrder(me.stage, set);
        }
        if (name.equals("iterator") && receiver instanceof Queue<?> queue) {
            me.step(operation, queue::peek);
            return queue.iterator();
        }
        if (name.equals("await") && receiver instanceof CountDownLatch latch) {
            // As in the model, a wait that has to block is two steps.
            if (me.step(operation, () -> latch.getCount() == 0 ? true : Operation.NOTHING) != Operation.NOTHING) return true;
            return me.step(operation.waitingFor(() -> latch.getCount() == 0), real);
        }
        return me.step(withCondition(operation, name, receiver, given), () -> {
            me.stage.noteMember(receiver, name, arguments);
            return real.run();
        });
    }

    private static Operation withCondition(Operation operation, String name, Object receiver, Object[] given) {
        boolean timed = operation.isTimed();
        if (receiver instanceof BlockingQueue<?> queue) {
            if (name.equals("take") || timed && name.equals("poll")) return operation.waitingFor(() -> queue.peek() != null);
            if (name.equals("put") || timed) return operation.waitingFor(() -> queue.remainingCapacity() > 0);
        }
        if (receiver instanceof Semaphore semaphore && (name.startsWith("acquire") || timed)) {
            int permits = given.length > 0 && given[0] instanceof Integer number ? number : 1;
            Operation waits = operation.waitingFor(() -> semaphore.availablePermits() >= permits);
            return name.endsWith("Uninterruptibly") ? operation.when(waits.ready()) : waits;
        }
        if (receiver instanceof AbstractQueuedSynchronizer mutex && name.equals("acquire")) {
            return operation.when(() -> stateOf(mutex) == 0);
        }
        return receiver instanceof Future<?> future && name.equals("get") ? operation.waitingFor(future::isDone) : operation;
    }

    private static Object onThread(Actor me, Operation operation, String name, Thread thread, Operation.Body real)
            throws Throwable {
        Actor other = me.stage.actor(thread);
        if (name.equals("join")) return me.step(operation.waitingFor(() -> !thread.isAlive()), () -> Operation.NOTHING);
        return me.step(operation, () -> {
            if (!name.toLowerCase().contains("interrupt")) return real.run();
            boolean before = other.interrupted;
            other.interrupted = name.equals("interrupt") || before && name.equals("isInterrupted");
            return name.equals("interrupt") ? Operation.NOTHING : before;
        });
    }

    /** The new thread runs alone up to its first step, so that nothing is left to chance. */
    static Object start(Actor me, Operation operation, Thread thread, Operation.Body real) throws Throwable {
        Stage stage = me.stage;
        Operation.Body body = () -> {
            stage.driver.beforeStart();
            Actor child = stage.actor(thread);
            real.run();
            child.name = stage.newThreads.isEmpty() ? "" : stage.newThreads.poll();
            stage.started.add(child);
            child.settles(Long.MAX_VALUE >> 22);
            return Operation.NOTHING;
        };
        return me.busy ? body.run() : me.step(operation, body);
    }

    /** A hash set's order changes from run to run. The real iterator still notices changes. */
    private static Iterator<Object> inModelsOrder(Stage stage, Set<?> set) {
        List<Object> left = new ArrayList<>(set);
        Iterator<?> real = set.iterator();
        return new Iterator<>() {
            private Object last;

            public boolean hasNext() {
                return !left.isEmpty();
            }

            public Object next() {
                if (real.hasNext() || left.isEmpty()) real.next();
                last = stage.pick(left, stage.members::get);
                left.removeIf(it -> it == last);
                return last;
            }
        };
    }

    private static int stateOf(AbstractQueuedSynchronizer mutex) {
        try {
            Method getState = AbstractQueuedSynchronizer.class.getDeclaredMethod("getState");
            getState.setAccessible(true);
            return (int) getState.invoke(mutex);
        } catch (ReflectiveOperationException impossible) {
            throw new AssertionError(impossible);
        }
    }
}
