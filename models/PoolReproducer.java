$comment
//
// Run it as `java FILE.java`, on JDK 17 or later. It exits with 0 if that happens, and 1 if not.
// The executor is unmodified. One thread runs at a time, and is held only in code that the
// executor's user supplies: the queue, the thread factory, the handler, the tasks and the callers.

import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;
import java.util.stream.*;

class Reproducer {
    /** In each turn a thread goes through these events, and is then held at the last. */
    static final List<Event> SCRIPT = turns(
$script);
    static final List<Event> LOOP = turns( //? loops
$loop); //? loops
    static final String OUTCOME = $outcome; //? ends

    static final List<Task> TASKS = IntStream.rangeClosed(1, $total).mapToObj(Task::new).toList();
    static final CountDownLatch LAST_TASK_RAN = new CountDownLatch(1); //? waiters
    static final ThreadPoolExecutor POOL = new ThreadPoolExecutor(
        $core, $max, 1, TimeUnit.HOURS, new GatedQueue(), Reproducer::newThread, Reproducer::reject);

    public static void main(String[] arguments) {
        POOL.allowCoreThreadTimeOut(true); //? core-timeout
        for (int n = 0; n < $submitters; n++) {
            List<Task> share = TASKS.subList(n * $each, (n + 1) * $each);
            thread("submitter-" + (n + 1), () -> share.forEach(Reproducer::execute)).start();
        }
        thread("closer", () -> { enter("pool.shutdown"); POOL.shutdown(); }).start(); //? shutdown
        thread("$stopper", () -> { //? shutdown-now
            enter("pool.shutdownNow"); //? shutdown-now
            for (Runnable task : POOL.shutdownNow()) ((Task) task).fates.add("drained"); //? shutdown-now
        }).start(); //? shutdown-now
        thread("remover", () -> { //? remove
            enter("pool.remove"); //? remove
            Task task = TASKS.get($removed - 1); //? remove
            if (POOL.remove(task)) task.fates.add("removed"); //? remove
        }).start(); //? remove
        giveTurn();
        String failure = END.completeOnTimeout(STALLED, 5, TimeUnit.SECONDS).join();
        String seen = failure.isEmpty() ? outcome() : failure; //? ends
        boolean reproduced = seen.equals(OUTCOME); //? ends
        boolean spins = failure.equals(STALLED) && rounds > 1000; //? loops
        boolean reproduced = spins || failure.endsWith("StackOverflowError") && rounds > 0; //? loops
        String seen = spins ? "the loop was still going after 5 seconds" : failure; //? loops
        System.out.println((reproduced ? "Reproduced: " : "Not reproduced: ") + seen);
        System.exit(reproduced ? 0 : 1);
    }

    static String outcome() { //? ends
        for (Thread thread : TURNS.keySet()) { //? ends
            boolean scripted = SCRIPT.stream().anyMatch(it -> it.thread.equals(thread.getName())); //? ends
            if (thread.isAlive() && !scripted) return thread.getName() + " was started after all"; //? ends
        } //? ends
        for (Runnable task : POOL.getQueue()) ((Task) task).fates.add("stuck"); //? ends
        String closed = POOL.isTerminated() ? "terminated" : "shut down but not terminated"; //? ends
        return TASKS.stream() //? ends
            .map(it -> it + " " + (it.fates.isEmpty() ? "lost" : String.join("+", it.fates))) //? ends
            .collect(Collectors.joining(", ")) //? ends
            + "; the pool is " + (POOL.isShutdown() ? closed : "running"); //? ends
    } //? ends
 //? ends
    // The hooks.

    static void execute(Task task) {
        enter("pool.execute");
        POOL.execute(task); //? plain
        try { //? throws
            POOL.execute(task); //? throws
        } catch (RejectedExecutionException rejected) { //? abort
            task.fates.add("rejected"); //? abort
        } catch (TaskFailure ranHere) { //? task-throws
            // The next task is submitted all the same. //? task-throws
        } //? throws
    }

    static void reject(Runnable task, ThreadPoolExecutor pool) {
        enter("rejectedExecution");
        // AbortPolicy would lock the pool to describe it, which a held thread may prevent. //? abort
        throw new RejectedExecutionException(); //? abort
        $refuses((Task) task).fates.add("rejected"); //? policy
        new ThreadPoolExecutor.${policy}Policy().rejectedExecution(task, pool); //? policy
    }

    static Thread newThread(Runnable worker) {
        String name = "worker-" + ++workers;
        at("newThread(" + name + ")");
        if (atIfNext("the factory returns null")) return null; //? factory-null
        return thread(name, worker);
    }

    static class TaskFailure extends RuntimeException {} //? task-throws
 //? task-throws
    static class Task implements Runnable {
        final int number;
        final Set<String> fates = new TreeSet<>();

        Task(int number) { this.number = number; }
        public String toString() { return "task-" + number; }
        public int hashCode() { return Math.max(number, 2); } //? equal-tasks
        public boolean equals(Object it) { return it instanceof Task && it.hashCode() == hashCode(); } //? equal-tasks

        public void run() {
            if (number == 1) { enter("pool.shutdown"); POOL.shutdown(); } //? from-task
            atIfNext("before run");
            fates.add("run");
            if (number == $total) LAST_TASK_RAN.countDown(); //? waiters
            at("run(" + this + ")" + (isInterrupted() ? " while interrupted" : ""));
            if (atIfNext("the task throws")) throw new TaskFailure(); //? task-throws
            CountDownLatch latch = //? awaits
                number >= $first_waiter && number < $total ? LAST_TASK_RAN : //? waiters
                number == $sleeper ? new CountDownLatch(1) : //? sleeper
                null; //? awaits
            if (latch == null) return; //? awaits
            try { //? awaits
                blocking("await", () -> latch.getCount() > 0, waits -> latch.await(1, TimeUnit.HOURS)); //? awaits
            } catch (InterruptedException stopped) { //? awaits
                // An interrupt ends the task. //? awaits
            } //? awaits
        }
    }

    static class GatedQueue extends $queue<Runnable> {
        GatedQueue() { super($capacity); } //? buffer
        public boolean offer(Runnable task) { return call("offer", task, () -> super.offer(task)); } //? buffer
        public boolean offer(Runnable task) { //? hand-off
            // A thread that has said that it waits may still be on its way into the queue. //? hand-off
            return call("offer", task, () -> { //? hand-off
                if (!isNext("offer(" + task + ") -> true")) return super.offer(task); //? hand-off
                try { //? hand-off
                    return super.offer(task, 1, TimeUnit.HOURS); //? hand-off
                } catch (InterruptedException unexpected) { //? hand-off
                    throw new AssertionError(unexpected); //? hand-off
                } //? hand-off
            }); //? hand-off
        } //? hand-off
        public boolean remove(Object task) { return call("remove", task, () -> super.remove(task)); }
        public boolean isEmpty() { return call("isEmpty", "", super::isEmpty); }
        public Runnable take() throws InterruptedException {
            return blocking("take", super::isEmpty, waits -> super.take());
        }
        /** The keep-alive time runs out when the script says so. */ //? timed
        public Runnable poll(long time, TimeUnit unit) throws InterruptedException { //? timed
            return blocking("timed poll", () -> isNext("timed poll waits"), //? timed
                waits -> super.poll(waits ? time : 0, unit)); //? timed
        } //? timed
        /** Only DiscardOldestPolicy calls this. */ //? discards
        public Runnable poll() { //? discards
            Runnable oldest = call("poll", "", super::poll); //? discards
            if (oldest != null) ((Task) oldest).fates.add("discarded"); //? discards
            return oldest; //? discards
        } //? discards
        public int drainTo(Collection<? super Runnable> tasks) { //? shutdown-now
            return call("drainTo", "", () -> super.drainTo(tasks)); //? shutdown-now buffer
            return call("drainTo", "", () -> 0); // No thread ever waits here to give a task. //? shutdown-now hand-off
        } //? shutdown-now
        public <T> T[] toArray(T[] array) { //? shutdown-now
            atIfNext("before toArray"); //? shutdown-now
            T[] tasks = super.toArray(array); //? shutdown-now
            at("toArray()"); //? shutdown-now
            return tasks; //? shutdown-now
        } //? shutdown-now
    }

    // Taking turns. Nothing from here on is about the executor.

    record Event(String thread, String what) {}
    interface Blocking<T> { T call(boolean waits) throws InterruptedException; }

    static final Map<Thread, Semaphore> TURNS = new ConcurrentHashMap<>();
    /** Completed with what ended the script early, or with "" once it has been played. */
    static final CompletableFuture<String> END = new CompletableFuture<>();
    static final String STALLED = "the script stalled";
    static int played, workers;
    static volatile int rounds; //? loops

    static Stream<Event> turn(String thread, String... events) {
        return Stream.of(events).map(what -> new Event(thread, what));
    }

    @SafeVarargs
    static List<Event> turns(Stream<Event>... turns) { return Stream.of(turns).flatMap(it -> it).toList(); }
    static Event next() { return SCRIPT.get(played); } //? ends
    static Event next() { return played < SCRIPT.size() ? SCRIPT.get(played) : LOOP.get(played - SCRIPT.size()); } //? loops
    static boolean isNext(String what) { return next().what.equals(what); }
    static boolean isInterrupted() { return Thread.currentThread().isInterrupted(); }
    static void awaitTurn() { TURNS.get(Thread.currentThread()).acquireUninterruptibly(); }

    static void giveTurn() {
        String name = next().thread;
        TURNS.forEach((thread, turn) -> { if (thread.getName().equals(name)) turn.release(); });
    }

    static Thread thread(String name, Runnable body) {
        Thread thread = new Thread(() -> {
            awaitTurn();
            try {
                body.run();
            } catch (TaskFailure scripted) { //? task-throws
                // It ends the worker. //? task-throws
            } catch (Throwable thrown) {
                END.complete(name + " threw " + thrown);
                return;
            }
            report("ends");
        }, name);
        TURNS.put(thread, new Semaphore(0));
        return thread;
    }

    /** Checks an event against the script, and tells whether the thread's turn goes on. */
    static boolean report(String what) {
        String thread = Thread.currentThread().getName();
        System.out.println(thread + ": " + what); //? ends
        if (rounds == 0) System.out.println(thread + ": " + what); //? loops
        if (!isNext(what)) {
            END.complete(thread + " got to `" + what + "` in place of `" + next().what + "`");
            return false;
        }
        if (++played == SCRIPT.size()) { //? ends
            END.complete(""); //? ends
            return false; //? ends
        } //? ends
        if (++played == SCRIPT.size() + LOOP.size()) { //? loops
            played = SCRIPT.size(); //? loops
            rounds++; //? loops
        } //? loops
        if (next().thread.equals(thread)) return true;
        giveTurn();
        return false;
    }

    static void at(String what) { if (!report(what)) awaitTurn(); }
    static void enter(String name) { atIfNext("before " + name); at(name); }

    static boolean atIfNext(String what) {
        if (!isNext(what)) return false;
        at(what);
        return true;
    }

    static <T> T call(String name, Object argument, Supplier<T> real) {
        atIfNext("before " + name);
        T result = real.get();
        at(name + "(" + argument + ") -> " + result);
        return result;
    }

    static <T> T blocking(String name, BooleanSupplier wouldWait, Blocking<T> real) throws InterruptedException {
        atIfNext("before " + name);
        boolean waits = wouldWait.getAsBoolean() && !isInterrupted();
        if (waits) report(name + " waits");
        String ending = " throws InterruptedException";
        try {
            T result = real.call(waits);
            ending = "() -> " + result;
            return result;
        } finally {
            if (waits) awaitTurn();
            at(name + ending);
        }
    }
}
