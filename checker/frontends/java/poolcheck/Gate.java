package poolcheck;

import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;

/**
 * Holds the threads of a Java program at instructions, until {@link Turnstile} lets them pass.
 *
 * <p>A thread that is held spins. Waiting in any other way would use up its interrupt flag or its permit to park.
 */
public final class Gate {
    /**
     * One execution of an instruction. Its cues are: "whole", no gate applies inside the call; "blocks", the call
     * may wait for another thread; "waits" and "resumes", the two ends of a wait on a monitor or a condition;
     * "times-out"; "interrupted"; "ignores-interrupt", the call began before the interrupt came; "fails", the
     * scenario's fault happens; and "stays", the thread comes here and does not pass.
     */
    record Passage(String thread, int site, Set<String> cues, long elapsed, String value) {}

    static final class Held {
        final String name;
        final Thread thread;
        volatile int site = -1;
        volatile Passage passage;
        /** How often it is to pass its first gate freely, in the part of the run that has one thread. */
        int skipped, firstSite = -1;
        private List<String> wholeCall;
        private int distance;
        private boolean isBusy;
        private Object aside;

        Held(String name, Thread thread) {
            this.name = name;
            this.thread = thread;
        }
    }

    private interface Nap {
        void take(boolean isShort) throws InterruptedException;
    }

    static volatile Held[] threads = {};
    static volatile boolean isOpen;
    private static volatile long elapsed;
    private static final long MILLISECONDS = System.currentTimeMillis(), NANOSECONDS = System.nanoTime();
    private static Object asideOfOthers;

    private Gate() {}

    static synchronized Held enrol(String name, Thread thread) {
        Held[] more = new Held[threads.length + 1];
        System.arraycopy(threads, 0, more, 0, threads.length);
        Held held = more[threads.length] = new Held(name, thread);
        threads = more;
        return held;
    }

    private static Held me() {
        for (Held each : threads) if (each.thread == Thread.currentThread()) return each;
        return null;
    }

    public static boolean cued(String cue) {
        Held me = me();
        return !isOpen && me != null && me.passage != null && me.passage.cues.contains(cue);
    }

    /** The instruction comes {@code distance} bytes after the call of this method. */
    public static void at(int site, int distance) {
        Held me = me();
        if (me == null || me.isBusy || isOpen) return;
        me.isBusy = true;
        try {
            List<String> calls = StackWalker.getInstance().walk(frames -> frames.skip(1)
                    .map(it -> it.getClassName() + "." + it.getMethodName() + "@" + it.getByteCodeIndex()).toList());
            if (calls.stream().anyMatch(it -> it.contains(".<clinit>@")) || isInside(calls, me)) return;
            if (me.firstSite >= 0 && (site != me.firstSite || me.skipped-- > 0)) return;
            me.firstSite = -1;
            me.passage = null;
            me.site = site;
            while (me.passage == null && !isOpen) Thread.yield();
            me.wholeCall = cued("whole") ? calls : null;
            me.distance = distance;
            if (cued("ignores-interrupt")) Thread.interrupted();
            if (me.passage != null) elapsed = me.passage.elapsed;
        } finally {
            me.isBusy = false;
        }
    }

    /** Whether the stack has grown from the call at the thread's last gate, and no gate applies in that. */
    private static boolean isInside(List<String> calls, Held me) {
        List<String> outer = me.wholeCall;
        int more = outer == null ? 0 : calls.size() - outer.size();
        if (more <= 0 || !calls.subList(more + 1, calls.size()).equals(outer.subList(1, outer.size()))) return false;
        String[] now = calls.get(more).split("@"), then = outer.get(0).split("@");
        return now[0].equals(then[0]) && Integer.parseInt(now[1]) - Integer.parseInt(then[1]) == me.distance;
    }

    public static void starting(Object thread) {
        if (!(thread instanceof Thread started) || me() == null || isOpen || me().passage == null) return;
        if (cued("fails") && started.getState() == Thread.State.NEW) throw new OutOfMemoryError(Turnstile.FAULT);
        if (!me().passage.value.isEmpty()) enrol(me().passage.value, started);
    }

    public static long timeout(long given) {
        return cued("times-out") ? 1 : cued("blocks") ? Long.MAX_VALUE / 4 : given;
    }

    public static long length(long ofSleep) {
        return cued("whole") ? Math.min(ofSleep, 0) : ofSleep;
    }

    public static void parking() {
        if (cued("times-out")) LockSupport.unpark(Thread.currentThread());
    }

    public static void setAside(Object unit) {
        if (me() == null) asideOfOthers = unit;
        else me().aside = unit;
    }

    public static Object takeBack() {
        return me() == null ? asideOfOthers : me().aside;
    }

    public static long currentTimeMillis() {
        return isOpen ? System.currentTimeMillis() + elapsed / 1000 : MILLISECONDS + elapsed / 1000;
    }

    public static long nanoTime() {
        return isOpen ? System.nanoTime() + elapsed * 1000 : NANOSECONDS + elapsed * 1000;
    }

    public static boolean nextBoolean(Object random) {
        return nextInt(random, 0, 2) != 0;
    }

    public static int nextInt(Object random, int bound) {
        return nextInt(random, 0, bound);
    }

    public static int nextInt(Object random, int least, int bound) {
        if (!cued("whole") || me().passage.value.isEmpty()) return ((java.util.Random) random).nextInt(least, bound);
        return Integer.parseInt(me().passage.value);
    }

    public static void wait(Object monitor) throws InterruptedException {
        wait(monitor, 0);
    }

    public static void wait(Object monitor, long milliseconds) throws InterruptedException {
        sleepUntilResumed(isShort -> monitor.wait(isShort ? 1 : milliseconds));
    }

    public static void await(Object condition) throws InterruptedException {
        awaitNanos(condition, Long.MAX_VALUE);
    }

    public static boolean await(Object condition, long time, TimeUnit unit) throws InterruptedException {
        awaitNanos(condition, unit.toNanos(time));
        return !cued("times-out");
    }

    public static void awaitUninterruptibly(Object condition) {
        try {
            await(condition);
        } catch (InterruptedException ignored) {
            Thread.currentThread().interrupt();
        }
    }

    public static long awaitNanos(Object condition, long nanos) throws InterruptedException {
        long began = nanoTime();
        sleepUntilResumed(isShort -> ((Condition) condition).awaitNanos(isShort ? 1_000_000 : nanos));
        return cued("times-out") ? 0 : nanos - (nanoTime() - began);
    }

    /** A waiter that is notified would race for the lock. Instead it naps until the trace resumes it. */
    private static void sleepUntilResumed(Nap nap) throws InterruptedException {
        if (!cued("waits")) {
            nap.take(false);
            return;
        }
        Held me = me();
        int site = me.passage.site;
        boolean wasInterrupted = false;
        me.passage = null;
        me.site = site;
        while (me.passage == null && !isOpen) {
            try {
                nap.take(true);
            } catch (InterruptedException interrupt) {
                wasInterrupted = true;
            }
        }
        if (wasInterrupted) Thread.currentThread().interrupt();
        if (me.passage == null) nap.take(false);
        else elapsed = me.passage.elapsed;
        if (cued("interrupted") && Thread.interrupted()) throw new InterruptedException();
    }
}
