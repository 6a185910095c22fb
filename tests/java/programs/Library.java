import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;
import java.util.function.*;

/** Each public method is a test of the language or the library, whose asserts are true on a JVM. */
public class Library {
    interface Action { void run() throws Exception; }

    static boolean fails(Class<? extends Throwable> expected, Action action) {
        try { action.run(); return false; } catch (Throwable thrown) { return expected.isInstance(thrown); }
    }

    enum Colour { RED, GREEN { @Override int weight() { return 7; } }, BLUE; int weight() { return ordinal(); } }
    record Point(int x, long y, String name) {}
    interface Shape { int sides(); default int twice() { return 2 * sides(); } static Shape of(int n) { return () -> n; } }
    static class Base { int hidden = 1; private int secret() { return 1; } int open() { return secret(); } }
    static class Derived extends Base { int hidden = 2; int secret() { return 2; } int open() { return super.open() + 10; } }
    static class Lazy { static final int[] SQUARES = new int[4]; static { for (int i = 0; i < 4; i++) SQUARES[i] = i * i; } }
    static class Node { final int value; Node next; final int depth; Node(int value, Node next) { this.value = value; this.next = next; depth = next == null ? 0 : next.depth + 1; } }
    static class Failure extends Exception { final int code; Failure(int code, Throwable cause) { super("failed", cause); this.code = code; } }
    static class Resource implements AutoCloseable { int closed; public void close() { closed++; } }
    class Inner { int outer() { return size; } }
    int size = 3;
    static int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

    public static void classes() {
        Derived derived = new Derived();
        assert derived.hidden == 2 && ((Base) derived).hidden == 1 && derived.open() == 11;
        assert new Library().new Inner().outer() == 3 && Shape.of(4).twice() == 8 && Lazy.SQUARES[3] == 9;
        Object any = derived;
        assert any instanceof Base && !(any instanceof Shape) && any.getClass() == Derived.class;
        assert fails(ClassCastException.class, () -> { Shape shape = (Shape) any; });
        Node list = null;
        for (int i = 0; i < 3; i++) list = new Node(i, list);
        assert list.depth == 2 && list.next.next.value == 0 && factorial(10) == 3628800;
        assert new Point(1, 2, "a").equals(new Point(1, 2, "a")) && !new Point(1, 2, "a").equals(new Point(1, 3, "a"));
    }

    public static void enumsAndSwitches() {
        int sum = 0;
        for (Colour each : Colour.values()) sum += switch (each) { case RED -> 100; case GREEN -> each.weight(); default -> 1000 * each.weight(); };
        assert sum == 2107 && Colour.RED.compareTo(Colour.BLUE) == -2 && Colour.GREEN.name().equals("GREEN");
        for (String word : new String[] {"one", "Aa", "BB"}) switch (word) { case "Aa": sum++; case "BB": sum++; break; default: sum += 10; }
        assert sum == 2120 && "é😀\0".length() == 4 && "BB".hashCode() == 2112;
    }

    public static void exceptions() throws Exception {
        int order = 0;
        Resource resource = new Resource();
        try (resource) {
            try { throw new Failure(4, new IllegalStateException("inner")); } finally { order = order * 10 + 1; }
        } catch (IllegalStateException | Failure caught) {
            assert caught instanceof Failure failure && failure.code == 4 && caught.getCause().getMessage().equals("inner");
            order = order * 10 + 2;
        } finally { order = order * 10 + 3; }
        assert order == 123 && resource.closed == 1;
        int[] none = null;
        assert fails(NullPointerException.class, () -> { int n = none.length; });
        assert fails(ArithmeticException.class, () -> { long n = 1L / (resource.closed - 1); });
        assert fails(IllegalMonitorStateException.class, () -> resource.notify());
    }

    public static void arrays() {
        long[][] grid = new long[2][3];
        grid[1][2] = Long.MIN_VALUE;
        assert grid[1].length == 3 && grid[0][2] == 0 && grid[1].clone()[2] == Long.MIN_VALUE;
        int[] row = {1, 2, 3, 4};
        System.arraycopy(row, 0, row, 1, 3);
        assert row[3] == 3 && row[1] == 1 && Arrays.copyOf(row, 5)[4] == 0;
        assert fails(ArrayIndexOutOfBoundsException.class, () -> row[4]++) && fails(NegativeArraySizeException.class, () -> { int[] a = new int[-row[0]]; });
        Object[] strings = new String[1];
        assert fails(ArrayStoreException.class, () -> strings[0] = row);
    }

    public static void lambdasAndBoxes() {
        long offset = 1L << 40;
        Function<Integer, Long> widen = n -> n + offset;
        ToLongFunction<Integer> unbox = Integer::intValue;
        Supplier<Resource> make = Resource::new;
        BinaryOperator<Integer> most = Math::max;
        assert widen.andThen(n -> n + 1).apply(2) == offset + 3 && unbox.applyAsLong(-5) == -5 && make.get().closed == 0;
        Object one = most.apply(1, 0), other = offset > 0 ? (Object) 1L : "text";
        assert one.equals(1) && !one.equals(other) && other instanceof Long && !Objects.equals(one, true) && one == (Object) 1;
        assert Optional.of(3).map(n -> n * 2).orElse(0) == 6 && Integer.compare(1, 2) < 0 && Math.floorMod(-7, 3) == 2;
    }

    public static void atomics() {
        AtomicInteger number = new AtomicInteger(Integer.MAX_VALUE);
        assert number.incrementAndGet() == Integer.MIN_VALUE && number.getAndSet(2) < 0 && !number.compareAndSet(1, 5);
        assert number.updateAndGet(n -> n * 3) == 6 && number.getAndAdd(-2) == 6 && number.getAndDecrement() == 4 && number.intValue() == 3;
        assert number.compareAndExchange(3, 9) == 3 && number.accumulateAndGet(20, Math::max) == 20;
        AtomicLong wide = new AtomicLong();
        assert wide.addAndGet(1L << 62) > 0 && wide.addAndGet(1L << 62) == Long.MIN_VALUE && wide.decrementAndGet() == Long.MAX_VALUE;
        AtomicBoolean flag = new AtomicBoolean();
        assert flag.compareAndSet(false, true) && flag.getAndSet(false) && !flag.get();
        Point point = new Point(1, 2, null);
        AtomicReference<Point> reference = new AtomicReference<>(point);
        assert !reference.compareAndSet(new Point(1, 2, null), null) && reference.compareAndSet(point, null) && reference.get() == null;
        AtomicIntegerArray cells = new AtomicIntegerArray(2);
        assert cells.incrementAndGet(1) == 1 && cells.compareAndSet(0, 0, 4) && cells.get(0) == 4;
        LongAdder adder = new LongAdder();
        adder.increment();
        adder.add(4);
        assert adder.sum() == 5;
    }

    static class Handled {
        static final AtomicIntegerFieldUpdater<Handled> COUNT = AtomicIntegerFieldUpdater.newUpdater(Handled.class, "count");
        static final AtomicReferenceFieldUpdater<Handled, String> TEXT = AtomicReferenceFieldUpdater.newUpdater(Handled.class, String.class, "text");
        static final VarHandle WIDE, SHARED;
        static {
            try {
                WIDE = MethodHandles.lookup().findVarHandle(Handled.class, "wide", long.class);
                SHARED = MethodHandles.lookup().findStaticVarHandle(Handled.class, "shared", boolean.class);
            } catch (ReflectiveOperationException impossible) { throw new Error(impossible); }
        }
        static volatile boolean shared;
        volatile int count;
        volatile long wide;
        volatile String text;
    }

    public static void handles() {
        Handled it = new Handled();
        assert Handled.COUNT.incrementAndGet(it) == 1 && Handled.COUNT.updateAndGet(it, n -> n + 4) == 5 && it.count == 5;
        assert Handled.TEXT.compareAndSet(it, null, "a") && !Handled.TEXT.compareAndSet(it, null, "b") && it.text == "a";
        assert (long) Handled.WIDE.getAndAdd(it, 3) == 0 && Handled.WIDE.compareAndSet(it, 3, 1L << 50) && it.wide == 1L << 50;
        assert Handled.SHARED.compareAndSet(false, true) && Handled.shared;
    }

    static void list(List<Integer> list) {
        list.add(3); list.add(0, 5); list.add(null); list.add(3);
        assert list.size() == 4 && list.indexOf(3) == 1 && list.contains(null) && list.set(2, 4) == null && list.remove(0) == 5;
        assert list.remove((Integer) 3) && !list.remove((Integer) 9) && list.get(0) == 4 && fails(IndexOutOfBoundsException.class, () -> list.get(2));
        list.sort(null);
        int digits = 0;
        for (int each : list) digits = digits * 10 + each;
        assert digits == 34 && list.toArray(new Integer[0])[1] == 4;
    }

    public static void lists() {
        List<Integer> list = new ArrayList<>();
        list(list);
        assert list.equals(List.of(3, 4)) && new LinkedList<>(list).getLast() == 4;
        assert fails(ConcurrentModificationException.class, () -> { for (int each : list) { list.add(1); list.remove(2); } });
        assert list.removeIf(n -> n == 3) && list.size() == 1 && list.addAll(Arrays.asList(7, 8)) && list.get(2) == 8;
    }

    public static void otherLists() {
        list(new LinkedList<>());
        List<Integer> copying = new CopyOnWriteArrayList<>();
        list(copying);
        for (int each : copying) copying.add(each);
        assert copying.size() == 4 && fails(UnsupportedOperationException.class, () -> copying.iterator().remove());
        List<String> guarded = Collections.synchronizedList(new ArrayList<>());
        assert guarded.add("a") && guarded.contains("a") && fails(UnsupportedOperationException.class, () -> Collections.unmodifiableList(guarded).clear());
    }

    static void deque(Deque<String> deque) {
        assert deque.poll() == null && deque.peekLast() == null && fails(NoSuchElementException.class, deque::pop) && fails(NoSuchElementException.class, deque::element);
        deque.add("b"); deque.push("a"); deque.offerLast("c");
        assert deque.peek() == "a" && deque.getLast() == "c" && deque.pollLast() == "c" && deque.remove() == "a" && deque.size() == 1;
        assert fails(NullPointerException.class, () -> deque.offer(null));
        deque.clear();
        assert deque.isEmpty();
    }

    public static void deques() {
        deque(new ArrayDeque<>());
        deque(new ConcurrentLinkedDeque<>());
        deque(new LinkedBlockingDeque<>());
    }

    static void bounded(BlockingQueue<Integer> queue) throws Exception {
        queue.put(1);
        assert queue.offer(2, 1, TimeUnit.MILLISECONDS) && !queue.offer(3) && !queue.offer(3, 1, TimeUnit.MILLISECONDS) && queue.remainingCapacity() == 0;
        assert fails(IllegalStateException.class, () -> queue.add(3)) && queue.take() == 1 && queue.add(4);
        List<Integer> drained = new ArrayList<>();
        assert queue.drainTo(drained, 1) == 1 && drained.get(0) == 2;
        Thread.currentThread().interrupt();
        assert fails(InterruptedException.class, queue::take) && !Thread.interrupted();
        for (Iterator<Integer> walk = queue.iterator(); walk.hasNext(); walk.remove()) assert walk.next() == 4;
        assert queue.poll(1, TimeUnit.MILLISECONDS) == null;
    }

    public static void blockingQueues() throws Exception {
        bounded(new LinkedBlockingQueue<>(2));
        bounded(new ArrayBlockingQueue<>(2));
        assert fails(IllegalArgumentException.class, () -> new ArrayBlockingQueue<>(0));
    }

    public static void otherQueues() throws Exception {
        BlockingQueue<Integer> handOff = new SynchronousQueue<>();
        assert !handOff.offer(1) && handOff.isEmpty() && handOff.poll() == null && handOff.poll(1, TimeUnit.MILLISECONDS) == null;
        TransferQueue<Integer> transfer = new LinkedTransferQueue<>();
        assert !transfer.tryTransfer(1) && transfer.add(2) && transfer.size() == 1 && transfer.take() == 2;
        Queue<Integer> heap = new PriorityQueue<>(Comparator.reverseOrder());
        BlockingQueue<Integer> blocking = new PriorityBlockingQueue<>(1);
        for (int each : new int[] {2, 3, 1}) { heap.add(each); blocking.put(each); }
        assert heap.poll() == 3 && heap.peek() == 2 && blocking.take() == 1 && blocking.remove(2) && blocking.poll() == 3;
    }

    static void set(Set<Object> set) {
        assert set.add(new Point(1, 1, "a")) && !set.add(new Point(1, 1, "a")) && set.add(1) && set.add(1L) && set.size() == 3;
        assert set.remove(1) && !set.contains(1) && set.contains(1L) && set.removeIf(it -> it instanceof Point) && set.size() == 1;
    }

    public static void sets() {
        set(new HashSet<>());
        set(ConcurrentHashMap.newKeySet());
        Set<Integer> ordered = new LinkedHashSet<>(List.of(3, 1, 3));
        assert ordered.size() == 2 && ordered.iterator().next() == 3 && Set.of(1, 2, 3).containsAll(ordered);
        assert Map.of("a", 1, "b", 2).get("b") == 2 && fails(IllegalArgumentException.class, () -> Set.of(1, 1));
    }

    static void map(Map<String, Integer> map) {
        assert map.put("a", 1) == null && map.put("a", 2) == 1 && map.putIfAbsent("a", 3) == 2 && map.getOrDefault("b", 7) == 7;
        assert map.merge("a", 5, Integer::sum) == 7 && map.computeIfAbsent("b", key -> 1) == 1 && map.compute("c", (key, old) -> old) == null;
        assert !map.replace("a", 1, 2) && map.replace("a", 8) == 7 && !map.remove("b", 2) && map.containsValue(8) && map.size() == 2;
        int sum = 0;
        for (Map.Entry<String, Integer> each : map.entrySet()) sum += each.setValue(each.getValue() + each.getKey().length());
        for (int each : map.values()) sum += each;
        assert sum == 20 && map.keySet().remove("a") && map.computeIfPresent("b", (key, old) -> null) == null && map.isEmpty();
    }

    public static void maps() {
        map(new HashMap<>());
        Map<Integer, Integer> ordered = new LinkedHashMap<>();
        ordered.put(2, null);
        ordered.put(1, 1);
        assert ordered.containsKey(2) && ordered.keySet().iterator().next() == 2;
        assert fails(ConcurrentModificationException.class, () -> { for (int key : ordered.keySet()) ordered.remove(key); });
    }

    public static void concurrentMaps() {
        Map<String, Integer> map = new ConcurrentHashMap<>();
        map(map);
        assert fails(NullPointerException.class, () -> map.put("a", null)) && fails(NullPointerException.class, () -> map.get(null));
    }

    public static void locks() throws Exception {
        ReentrantLock lock = new ReentrantLock();
        Condition condition = lock.newCondition();
        assert fails(IllegalMonitorStateException.class, lock::unlock) && fails(IllegalMonitorStateException.class, condition::signal);
        lock.lockInterruptibly();
        assert lock.tryLock() && lock.getHoldCount() == 2 && lock.isHeldByCurrentThread();
        for (long left = 1_000_000; left > 0; ) left = condition.awaitNanos(left);
        Thread.currentThread().interrupt();
        assert fails(InterruptedException.class, condition::await) && lock.getHoldCount() == 2;
        lock.unlock();
        lock.unlock();
        assert !lock.isLocked();
        ReadWriteLock both = new ReentrantReadWriteLock();
        both.writeLock().lock();
        both.readLock().lock();
        both.writeLock().unlock();
        assert !both.writeLock().tryLock();
    }

    static class Gate extends AbstractQueuedSynchronizer {
        protected int tryAcquireShared(int unused) { return getState() == 1 ? 1 : -1; }
        protected boolean tryReleaseShared(int unused) { setState(1); return true; }
    }

    public static void synchronizers() throws Exception {
        Semaphore permits = new Semaphore(1);
        permits.acquire();
        assert !permits.tryAcquire() && !permits.tryAcquire(1, TimeUnit.MILLISECONDS);
        permits.release(3);
        assert permits.tryAcquire(2) && permits.drainPermits() == 1 && permits.availablePermits() == 0;
        CountDownLatch latch = new CountDownLatch(1);
        assert !latch.await(1, TimeUnit.MILLISECONDS);
        latch.countDown();
        latch.countDown();
        latch.await();
        Gate gate = new Gate();
        assert latch.getCount() == 0 && !gate.tryAcquireSharedNanos(1, 1000) && gate.releaseShared(1);
        gate.acquireShared(1);
    }

    public static void threads() throws Exception {
        ThreadLocal<Integer> local = ThreadLocal.withInitial(() -> 1);
        local.set(2);
        int[] seen = {0};
        Thread other = new Thread(() -> { seen[0] = local.get(); throw new IllegalStateException(); });
        other.setUncaughtExceptionHandler((thread, thrown) -> seen[0] += 10);
        assert other.getState() == Thread.State.NEW && !other.isAlive() && !other.isDaemon();
        other.start();
        other.join();
        assert seen[0] == 11 && local.get() == 2 && !other.isAlive() && fails(IllegalThreadStateException.class, other::start);
        LockSupport.unpark(Thread.currentThread());
        LockSupport.park();
        Thread.currentThread().interrupt();
        other.join();
        assert fails(InterruptedException.class, () -> Thread.sleep(10)) && !Thread.holdsLock(other);
    }

    public static void clocks() throws Exception {
        long nanos = System.nanoTime(), millis = System.currentTimeMillis();
        TimeUnit.MILLISECONDS.sleep(20);
        assert TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - nanos) >= 20 && System.currentTimeMillis() - millis >= 19;
    }

    public static void executors() throws Exception {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        Future<Integer> failing = pool.submit(() -> { throw new Failure(1, null); });
        try { failing.get(); assert false; } catch (ExecutionException caught) { assert caught.getCause() instanceof Failure; }
        assert pool.submit(() -> 6).get(10, TimeUnit.SECONDS) == 6;
        pool.shutdown();
        assert fails(RejectedExecutionException.class, () -> pool.execute(() -> {})) && pool.awaitTermination(10, TimeUnit.SECONDS);
    }

    public static void futures() throws Exception {
        FutureTask<Integer> cancelled = new FutureTask<>(() -> 1);
        assert fails(TimeoutException.class, () -> cancelled.get(1, TimeUnit.MILLISECONDS)) && cancelled.cancel(true);
        cancelled.run();
        assert cancelled.isDone() && fails(CancellationException.class, cancelled::get);
        CompletableFuture<Integer> later = new CompletableFuture<>();
        assert later.complete(2) && !later.complete(3) && later.get() == 2;
    }

    static class Counted { int shown; public String toString() { return "shown " + shown++; } }
    record Wrapper(Counted inner) {}

    public static void messages() {
        Counted counted = new Counted();
        String.valueOf(counted);
        String.format("%s %d %.1f", counted, 1, 0.5);
        new StringBuilder().append(new Wrapper(counted)).append(Optional.of(counted));
        assert counted.shown == 4;
        "constant".substring(2, 8);
        StringBuilder none = null;
        assert fails(NullPointerException.class, () -> none.append(1));
        assert fails(IllegalFormatException.class, () -> String.format("%d", "text"));
        assert fails(IllegalFormatException.class, () -> String.format("%s %s", 1));
        assert fails(IllegalFormatException.class, () -> String.format("%d", 0.5));
        assert fails(IllegalFormatException.class, () -> String.format("100%"));
    }

    public static void badArguments() {
        assert fails(IllegalArgumentException.class, () -> new ArrayList<Integer>(-1));
        assert fails(IllegalArgumentException.class, () -> new ConcurrentHashMap<Integer, Integer>(-1));
        assert fails(IllegalArgumentException.class, () -> new PriorityQueue<Integer>(0));
        assert fails(ClassCastException.class, () -> new PriorityQueue<Object>().add(new Object()));
        assert fails(ArrayStoreException.class, () -> new ArrayList<Object>(List.of(1)).toArray(new String[0]));
        assert fails(NullPointerException.class, () -> new Thread((String) null));
        assert fails(IllegalArgumentException.class, () -> new Thread().setPriority(11));
        BlockingQueue<Integer> queue = new LinkedBlockingQueue<>();
        assert fails(IllegalArgumentException.class, () -> queue.drainTo(queue));
        assert fails(IllegalArgumentException.class, () -> Thread.sleep(1, -1));
        assert new PriorityBlockingQueue<>(List.of(1)).remainingCapacity() == Integer.MAX_VALUE;
    }

    public static void anInterruptThatCameFirst() throws Exception {
        BlockingDeque<Integer> deque = new LinkedBlockingDeque<>();
        Thread.currentThread().interrupt();
        deque.put(1);
        assert deque.take() == 1;
        assert fails(IllegalArgumentException.class, () -> new Semaphore(0).acquire(-1));
        assert fails(InterruptedException.class, deque::take);
        Thread.currentThread().interrupt();
        assert fails(InterruptedException.class, () -> new ReentrantLock().newCondition().await());
    }

    public static void changesFromCallbacks() {
        Map<Integer, Integer> map = new HashMap<>();
        assert fails(ConcurrentModificationException.class, () -> map.computeIfAbsent(1, key -> map.put(2, 2)));
        assert fails(ConcurrentModificationException.class, () -> map.forEach((key, value) -> map.remove(key)));
        List<Integer> list = new ArrayList<>(List.of(1, 2));
        assert fails(ConcurrentModificationException.class, () -> list.forEach(list::remove));
    }
}
