import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

/** Small programs. The comment before each says what is violated. */
public class Threads {
    interface Body { void run() throws Exception; }

    static Thread start(Body body) {
        Thread thread = new Thread(() -> { try { body.run(); } catch (RuntimeException e) { throw e; } catch (Exception e) { throw new Error(e); } });
        thread.start();
        return thread;
    }

    static void both(Body first, Body second) throws Exception {
        Thread other = start(first);
        second.run();
        other.join();
    }

    // => no-data-race
    static class PlainFlag { static boolean stop; public static void main(String[] a) throws Exception { both(() -> { while (!stop) Thread.yield(); }, () -> stop = true); } }
    // => holds
    static class Published { static int data; static volatile boolean ready; public static void main(String[] a) throws Exception { both(() -> { assert !ready || data == 1; }, () -> { data = 1; ready = true; }); } }
    // => no-data-race
    static class RaceOnAStatistic { static int hits; public static void main(String[] a) throws Exception { both(() -> hits++, () -> hits++); System.out.println(hits); } }
    // => no-data-race
    static class SameCell { public static void main(String[] a) throws Exception { int[] cells = new int[2]; both(() -> cells[1] = 1, () -> cells[0] = cells[1]); } }
    // => holds
    static class OtherCells { public static void main(String[] a) throws Exception { int[] cells = new int[2]; both(() -> cells[0] = 1, () -> cells[1] = 1); } }
    // => no-data-race
    static class SharedList { public static void main(String[] a) throws Exception { List<Integer> list = new ArrayList<>(); both(() -> list.add(1), () -> list.isEmpty()); } }
    // => no-data-race
    static class SharedTree { public static void main(String[] a) throws Exception { Map<Integer, Integer> map = new TreeMap<>(); both(() -> map.put(1, 1), () -> map.get(1)); } }
    // => no-data-race
    static class OtherLocks { static int n; public static void main(String[] a) throws Exception { both(() -> { synchronized (new Object()) { n++; } }, () -> { synchronized (new Object()) { n++; } }); } }
    // => no-data-race
    static class DoubleChecked {
        static Object made;
        static Object get() { if (made == null) synchronized (DoubleChecked.class) { if (made == null) made = new Object(); } return made; }
        public static void main(String[] a) throws Exception { both(() -> get(), () -> get()); }
    }
    // => assertions
    static class LostUpdate { static volatile int n; public static void main(String[] a) throws Exception { both(() -> n++, () -> n++); assert n == 2; } }
    // => no-uncaught-exception
    static class CheckThenAct { public static void main(String[] a) throws Exception { Queue<String> queue = new ConcurrentLinkedQueue<>(List.of("a")); both(() -> { if (!queue.isEmpty()) queue.remove(); }, () -> queue.poll()); } }
    // => no-deadlock
    static class OppositeOrders {
        synchronized void with(OppositeOrders other) { other.touch(); }
        synchronized void touch() {}
        public static void main(String[] a) throws Exception { OppositeOrders one = new OppositeOrders(), two = new OppositeOrders(); both(() -> one.with(two), () -> two.with(one)); }
    }
    // => no-deadlock
    static class LostWakeUp {
        static volatile boolean ready;
        public static void main(String[] a) throws Exception { Object lock = new Object(); both(() -> { if (!ready) synchronized (lock) { lock.wait(); } }, () -> { ready = true; synchronized (lock) { lock.notify(); } }); }
    }
    // => assertions
    static class WaitsOnce {
        static boolean ready;
        public static void main(String[] a) throws Exception { Object lock = new Object(); both(() -> { synchronized (lock) { if (!ready) lock.wait(); assert ready; } }, () -> { synchronized (lock) { ready = true; lock.notify(); } }); }
    }
    // => progress
    static class NeverSet { static volatile boolean stop; public static void main(String[] a) { start(() -> { while (!stop) {} }); } }
    // => holds
    static class Daemon { public static void main(String[] a) { Thread thread = new Thread(() -> { while (true) LockSupport.park(); }); thread.setDaemon(true); thread.start(); } }
    // => holds
    static class Exits { public static void main(String[] a) { start(() -> new CountDownLatch(1).await()); System.exit(0); } }
    // => assertions
    static class HeldUp { public static void main(String[] a) throws Exception { long began = System.nanoTime(); start(() -> Thread.sleep(10)).join(); assert System.nanoTime() - began < 500_000_000; } }
    // => assertions
    static class SleepIsNoOrder { static volatile boolean done; public static void main(String[] a) throws Exception { both(() -> done = true, () -> { Thread.sleep(100); assert done; }); } }
    // => assertions
    static class BrokenSynchronizer extends AbstractQueuedSynchronizer {
        protected boolean tryAcquire(int n) { if (getState() != 0) return false; setState(1); return true; }
        protected boolean tryRelease(int n) { setState(0); return true; }
        public static void main(String[] a) throws Exception {
            BrokenSynchronizer lock = new BrokenSynchronizer(); AtomicInteger inside = new AtomicInteger();
            Body visit = () -> { lock.acquire(1); try { assert inside.incrementAndGet() == 1; } finally { inside.decrementAndGet(); lock.release(1); } };
            both(visit, visit);
        }
    }
    // => holds
    static class ComputesOnce { public static void main(String[] a) throws Exception { Map<Integer, Integer> map = new ConcurrentHashMap<>(); AtomicInteger calls = new AtomicInteger(); Body get = () -> map.computeIfAbsent(1, key -> calls.incrementAndGet()); both(get, get); assert calls.get() == 1; } }
    // => assertions
    static class Ties { public static void main(String[] a) { Queue<String> queue = new PriorityQueue<>((x, y) -> 0); queue.add("a"); queue.add("b"); assert queue.poll() == "a"; } }
    // => inconclusive: weaker than volatile
    static class Weak { public static void main(String[] a) throws Exception { AtomicInteger n = new AtomicInteger(); both(() -> n.lazySet(1), () -> n.get()); } }
    // => inconclusive: recurses
    static class Deep { static volatile int depth; static int down(int n) { return n == 0 ? 0 : 1 + down(n - 1); } public static void main(String[] a) throws Exception { both(() -> depth = 9, () -> down(depth)); } }
    // => refused: a float or a double
    static class Real { public static void main(String[] a) { if (Math.random() < 0.5) start(() -> {}); } }
    // => refused: text that is built
    static class BuiltText { static volatile int n; public static void main(String[] a) throws Exception { both(() -> n++, () -> { assert "0".equals("" + n); }); } }
    // => refused: threads can change
    static class LateInitializer {
        static volatile int n;
        static class Late { static final int COPY = n; }
        public static void main(String[] a) throws Exception { both(() -> n = 1, () -> { assert Late.COPY == 0; }); }
    }
    // => refused: File
    static class ReadsAFile { public static void main(String[] a) { if (new java.io.File("x").exists()) start(() -> {}); } }
    // => holds
    static class NeverGetsThere { static volatile int n; public static void main(String[] a) throws Exception { both(() -> n = 1, () -> { if (n > 1) new java.io.File("x").delete(); }); } }
    // => no-data-race
    static class SharedBuilder { public static void main(String[] a) throws Exception { both(() -> {}, () -> {}); StringBuilder text = new StringBuilder(); both(() -> text.append(1), () -> text.append(2)); } }
    // => no-data-race
    static class RaceInToString { int n; public String toString() { return "n" + n; } public static void main(String[] a) throws Exception { RaceInToString it = new RaceInToString(); both(() -> it.n++, () -> System.out.printf("%s", List.of(it))); } }
    // => no-data-race
    static class PrintedList { public static void main(String[] a) throws Exception { List<Integer> list = new ArrayList<>(); both(() -> list.add(1), () -> System.out.println(list)); } }
    // => assertions
    static class CountLags { public static void main(String[] a) throws Exception { Map<Integer, Integer> map = new ConcurrentHashMap<>(); both(() -> map.put(1, 1), () -> { assert !map.containsKey(1) || !map.isEmpty(); }); assert map.size() == 1; } }
    // => holds
    static class CountCatchesUp { public static void main(String[] a) throws Exception { Map<Integer, Integer> map = new ConcurrentHashMap<>(); both(() -> map.merge(1, 1, Integer::sum), () -> { map.put(2, 1); map.keySet().remove(2); }); assert map.size() == 1; } }
    // => assertions
    static class CountsAsItGoes { public static void main(String[] a) throws Exception { Queue<Integer> queue = new ConcurrentLinkedQueue<>(List.of(1, 2)); both(() -> { queue.poll(); queue.add(3); }, () -> { assert queue.size() <= 2; }); } }
    // => assertions
    static class CopiesAsItGoes { public static void main(String[] a) throws Exception { Set<Integer> set = ConcurrentHashMap.newKeySet(); both(() -> { set.add(1); set.add(2); }, () -> { List<Integer> copy = new ArrayList<>(set); assert copy.contains(1) || copy.isEmpty(); }); } }
    // => assertions
    static class ClearsAsItGoes { public static void main(String[] a) throws Exception { Map<Integer, Integer> map = new ConcurrentHashMap<>(); map.put(1, 1); map.put(2, 2); both(() -> map.clear(), () -> { assert map.containsKey(1) || !map.containsKey(2); }); } }
    // => inconclusive: hash code may have changed
    static class ChangedKey { int n; public int hashCode() { return n; } public boolean equals(Object other) { return other instanceof ChangedKey it && it.n == n; } public static void main(String[] a) throws Exception { Set<ChangedKey> set = new HashSet<>(); ChangedKey key = new ChangedKey(); set.add(key); key.n = 1; assert set.contains(key); } }
    // => holds
    static class UnchangedKey { int n; public int hashCode() { return n; } public boolean equals(Object other) { return other instanceof UnchangedKey it && it.n == n; } public static void main(String[] a) throws Exception { Set<UnchangedKey> set = ConcurrentHashMap.newKeySet(); both(() -> set.add(new UnchangedKey()), () -> set.add(new UnchangedKey())); assert set.size() == 1; } }
    // => inconclusive: index into text
    static class CutsText { public static void main(String[] a) throws Exception { start(() -> new StringBuilder().deleteCharAt(0)); } }
    // => refused: throws IllegalStateException
    static class BadInitializer { static class Late { static { if (true) throw new IllegalStateException(); } } public static void main(String[] a) throws Exception { new Late(); } }
    // => no-deadlock
    static class ZeroIsForEver { public static void main(String[] a) throws Exception { Object lock = new Object(); synchronized (lock) { lock.wait(0); } } }
    // => no-deadlock
    static class RoundedDownToZero { public static void main(String[] a) throws Exception { Object lock = new Object(); long end = System.nanoTime() + 20_000_000; synchronized (lock) { for (long left; (left = end - System.nanoTime()) > 0; ) lock.wait(left / 1_000_000); } } }
    // => no-deadlock
    static class GateWakesOne { static class Gate extends AbstractQueuedSynchronizer { protected boolean tryAcquire(int n) { return getState() == 1; } protected boolean tryRelease(int n) { setState(1); return true; } } public static void main(String[] a) throws Exception { Gate gate = new Gate(); start(() -> gate.acquire(1)); both(() -> gate.acquire(1), () -> gate.release(1)); } }
    // => holds
    static class FairMutex { static int n; static class Mutex extends AbstractQueuedSynchronizer { protected boolean tryAcquire(int n) { return !hasQueuedPredecessors() && compareAndSetState(0, 1); } protected boolean tryRelease(int n) { setState(0); return true; } } public static void main(String[] a) throws Exception { Mutex mutex = new Mutex(); Body add = () -> { mutex.acquire(1); n++; mutex.release(1); }; start(add); both(add, add); } }
    // => no-deadlock
    static class PermitUsedUp { public static void main(String[] a) throws Exception { CountDownLatch latch = new CountDownLatch(1); Thread parker = start(() -> { latch.await(); LockSupport.park(); }); LockSupport.unpark(parker); latch.countDown(); } }
    // => no-deadlock
    static class NotifiesAJoiner { static class Worker extends Thread { boolean stop; public synchronized void run() { try { while (!stop) wait(); } catch (InterruptedException e) {} } synchronized void close() { stop = true; notify(); } } public static void main(String[] a) throws Exception { Worker worker = new Worker(); worker.start(); both(() -> worker.join(), () -> worker.close()); } }
    // => holds
    static class JoinsUnderTheMonitor { static class Worker extends Thread { boolean stop; public synchronized void run() { try { while (!stop) wait(); } catch (InterruptedException e) {} } synchronized void close() throws Exception { stop = true; notifyAll(); join(); } } public static void main(String[] a) throws Exception { Worker worker = new Worker(); worker.start(); worker.close(); } }
    // => assertions
    static class TimePassesAlone { public static void main(String[] a) throws Exception { assert System.nanoTime() == System.nanoTime(); } }
    // => inconclusive: nanoTime and currentTimeMillis
    static class TwoClocks { public static void main(String[] a) throws Exception { long end = System.currentTimeMillis() + 5000; assert System.nanoTime() > end; } }
    // => no-data-race
    static class DrainedIntoOneList { public static void main(String[] a) throws Exception { List<Integer> all = new ArrayList<>(); Body drain = () -> new LinkedBlockingQueue<>(List.of(1)).drainTo(all); both(drain, drain); } }
    // => no-data-race
    static class SharedIterator { public static void main(String[] a) throws Exception { Iterator<Integer> each = new ArrayList<>(List.of(1, 2)).iterator(); both(() -> each.next(), () -> each.next()); } }
    // => no-data-race
    static class FilledArray { public static void main(String[] a) throws Exception { Integer[] cells = new Integer[1]; Body fill = () -> new ArrayList<>(List.of(1)).toArray(cells); both(fill, fill); } }
    // => inconclusive: while the collection is locked
    static class NestedCompute { public static void main(String[] a) throws Exception { Map<Integer, Integer> map = new ConcurrentHashMap<>(); map.computeIfAbsent(0, key -> map.computeIfAbsent(16, other -> 1)); } }
    // => refused: which may be null
    static class NoMessage { public static void main(String[] a) throws Exception { Thread.currentThread().interrupt(); try { new CountDownLatch(1).await(); } catch (InterruptedException e) { e.getMessage().trim(); } } }
    // => holds
    static class RandomSleepsAndStamps { public static void main(String[] a) throws Exception { Body nap = () -> { Thread.sleep((long) (Math.random() * 100)); System.out.println(java.time.Instant.now() + " " + UUID.randomUUID()); }; both(nap, nap); } }
    // => inconclusive: random length
    static class RandomSleepAndTimeout { public static void main(String[] a) throws Exception { Thread napper = start(() -> Thread.sleep(new Random().nextInt(9000))); napper.join(5000); assert !napper.isAlive(); } }
    // => refused: static initializer
    static class SharedFormat { static final java.text.DateFormat FORMAT = new java.text.SimpleDateFormat("ss"); public static void main(String[] a) throws Exception { Body log = () -> FORMAT.format(new Date(0)); both(log, log); } }
    // => inconclusive: hash code may have changed
    static class ChangedInsideAKey { record Box(Object inner) {} public static void main(String[] a) { List<Integer> list = new ArrayList<>(); Box box = new Box(list); Set<Box> set = new HashSet<>(Set.of(box)); list.add(1); assert set.contains(box); } }
    // => holds
    static class KeysInACircle { record Even(Odd next, String name) {} record Odd(Even next, TimeUnit unit) {} public static void main(String[] a) { Set<Even> set = new HashSet<>(); set.add(new Even(new Odd(null, null), "a")); assert set.contains(new Even(new Odd(null, null), "a")); } }
}
