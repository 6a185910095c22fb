import java.io.FileOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import poolcheck.Gate;
import poolcheck.Turnstile;

/** Runs a program's main method, or the scenario of java_models/pool.py, in the order of a trace. */
public final class Reenactment {
    private interface Body {
        void run() throws Throwable;
    }

    private static final class Resubmit extends RuntimeException {}

    private final class Task implements Runnable {
        final int number;
        final List<String> fates = new ArrayList<>();
        final CountDownLatch hasRun = new CountDownLatch(1);

        Task(int number) {
            this.number = number;
        }

        synchronized void meets(String fate) {
            fates.add(fate);
        }

        @Override
        public void run() {
            boolean fails = Gate.cued("fails");
            if (number == 1 && option("close").equals("from-task")) unchecked(() -> call(option("closes with")));
            meets("run");
            hasRun.countDown();
            if (fails) throw new RuntimeException(Turnstile.FAULT);
            try {
                int behind = tasks.size() - number;
                if (0 < behind && behind <= number("waiters")) tasks.get(tasks.size() - 1).hasRun.await();
                else if (number == number("sleeper")) new CountDownLatch(1).await();
            } catch (InterruptedException expected) {
                return;
            }
        }

        @Override
        public boolean equals(Object other) {
            return other == this || other instanceof Task it && number + it.number == 3 && is("equal-tasks");
        }

        @Override
        public int hashCode() {
            return 0;
        }
    }

    private final Map<String, String> options = new HashMap<>();
    private final List<Task> tasks = new ArrayList<>();
    private final Turnstile turnstile;
    private volatile Object pool;
    private BlockingQueue<Runnable> queue;

    private Reenactment(Path script, PrintStream report) throws Exception {
        turnstile = new Turnstile(report);
        for (String line : Files.readAllLines(script)) {
            List<String> columns = List.of(line.split("\t", -1));
            if (columns.get(0).equals("option")) options.put(columns.get(1), columns.get(2));
            else turnstile.add(columns.subList(1, columns.size()));
        }
    }

    /** Takes the file of the script, the file for the report, and a number that varies identity hash codes. */
    public static void main(String[] arguments) throws Throwable {
        try (PrintStream report = new PrintStream(new FileOutputStream(arguments[1]), true, StandardCharsets.UTF_8)) {
            System.setOut(new PrintStream(OutputStream.nullOutputStream()));
            for (int salt = Integer.parseInt(arguments[2]); salt > 0; salt--) new Object().hashCode();
            new Reenactment(Path.of(arguments[0]), report).run(report);
        } catch (Throwable thrown) {
            thrown.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    private void run(PrintStream report) throws Throwable {
        if (options.containsKey("submitters")) startScenario();
        else start("main", number("skipped"), this::callEntry);
        if (turnstile.follow() && is("ends")) turnstile.open();
        for (Task task : tasks) {
            synchronized (task) {
                report.println("fate\t" + String.join("+", task.fates.stream().sorted().toList()));
            }
        }
        report.println("done");
    }

    private void startScenario() throws Throwable {
        int each = number("tasks");
        for (int number = 1; number <= number("submitters") * each; number++) tasks.add(new Task(number));
        if (is("made at start")) create();
        else start("creator", number("skipped"), this::create);
        List<String> names = List.of(option("submitter names").split(","));
        for (int place = 0; place < names.size(); place++) {
            List<Task> share = tasks.subList(place * each, place * each + each);
            start(names.get(place), -1, () -> {
                for (Task task : share) submit(task);
            });
        }
        String close = option("close");
        if (close.equals("shutdown") || close.equals("both")) start("closer", -1, () -> call(option("closes with")));
        if (close.equals("shutdown-now") || close.equals("both")) {
            start(close.equals("both") ? "stopper" : "closer", -1, () -> {
                if (call("shutdownNow") instanceof List<?> drained) drained.forEach(it -> ((Task) it).meets("drained"));
            });
        }
        if (number("remove") > 0) {
            Task task = tasks.get(number("remove") - 1);
            start("remover", -1, () -> {
                if ((Boolean) call("remove", task)) task.meets("removed");
            });
        }
    }

    private void create() throws Throwable {
        Object made = callEntry();
        if (is("core-timeout")) made.getClass().getMethod("allowCoreThreadTimeOut", boolean.class).invoke(made, true);
        pool = made;
    }

    private void submit(Task task) throws Throwable {
        try {
            if (Boolean.FALSE.equals(call(option("submits with"), task))) task.meets("rejected");
        } catch (Resubmit again) {
            submit(task);
        } catch (RejectedExecutionException | IllegalStateException refusal) {
            task.meets("rejected");
        } catch (RuntimeException | OutOfMemoryError thrown) {
            if (!Turnstile.FAULT.equals(thrown.getMessage())) throw thrown;
        }
    }

    private void reject(Task task) throws Throwable {
        String policy = option("policy");
        if (policy.equals("abort")) throw new RejectedExecutionException();
        if (policy.equals("discard") || (Boolean) call("isShutdown")) {
            task.meets("rejected");
        } else if (policy.equals("caller-runs")) {
            task.run();
        } else {
            if (queue.poll() instanceof Task oldest) oldest.meets("discarded");
            throw new Resubmit();
        }
    }

    private Object callEntry() throws Throwable {
        Class<?> owner = Class.forName(option("class"), false, ClassLoader.getSystemClassLoader());
        Class<?>[] types = MethodType.fromMethodDescriptorString(option("descriptor"), null).parameterArray();
        String[] roles = option("roles").split(",");
        Object[] arguments = new Object[types.length];
        for (int place = 0; place < types.length; place++) arguments[place] = argument(roles[place], types[place]);
        if (option("method").equals("<init>")) return construct(owner, types, arguments);
        Method method = find(owner, option("method"), types);
        return invoke(method, Modifier.isStatic(method.getModifiers()) ? null : construct(owner, null), arguments);
    }

    private Object argument(String role, Class<?> type) {
        boolean isUnbounded = option("queue").equals("unbounded");
        return switch (role) {
            case "core", "max" -> number(role);
            case "queue" -> !isUnbounded ? number(role) : option("method").equals("create") ? -1 : Integer.MAX_VALUE;
            case "long" -> 60L;
            case "TimeUnit" -> TimeUnit.SECONDS;
            case "BlockingQueue" -> queue = isUnbounded ? new LinkedBlockingQueue<>()
                    : number("queue") == 0 ? new SynchronousQueue<>() : new LinkedBlockingQueue<>(number("queue"));
            case "ThreadFactory" -> (ThreadFactory) body -> Gate.cued("fails") ? null : new Thread(body);
            case "RejectedExecutionHandler" -> Proxy.newProxyInstance(
                    ClassLoader.getSystemClassLoader(), new Class<?>[] {type}, (proxy, method, given) -> {
                        reject((Task) given[0]);
                        return null;
                    });
            default -> new String[0];
        };
    }

    private Object call(String name, Object... task) throws Throwable {
        while (pool == null) Thread.yield();
        Class<?>[] types = task.length == 0 ? new Class<?>[0] : new Class<?>[] {Runnable.class};
        return invoke(find(pool.getClass(), name, types), pool, task);
    }

    /** The first declaration that may be called, looking up through superclasses and interfaces. */
    private static Method find(Class<?> start, String name, Class<?>[] types) throws NoSuchMethodException {
        List<Class<?>> classes = new ArrayList<>(List.of(start));
        for (int place = 0; place < classes.size(); place++) {
            Class<?> each = classes.get(place);
            for (Method method : each.getDeclaredMethods()) {
                boolean fits = method.getName().equals(name) && List.of(method.getParameterTypes()).equals(List.of(types));
                if (fits && method.trySetAccessible()) return method;
            }
            if (each.getSuperclass() != null) classes.add(each.getSuperclass());
            classes.addAll(List.of(each.getInterfaces()));
        }
        throw new NoSuchMethodException(name);
    }

    private static Object construct(Class<?> owner, Class<?>[] types, Object... arguments) throws Exception {
        Constructor<?> constructor = owner.getDeclaredConstructor(types);
        constructor.trySetAccessible();
        return constructor.newInstance(arguments);
    }

    private static Object invoke(Method method, Object receiver, Object[] arguments) throws Throwable {
        try {
            return method.invoke(receiver, arguments);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
    }

    private void start(String name, int skipped, Body body) {
        turnstile.start(name, skipped, () -> unchecked(body));
    }

    @SuppressWarnings("unchecked")
    private static <T extends Throwable> void unchecked(Body body) throws T {
        try {
            body.run();
        } catch (Throwable thrown) {
            throw (T) thrown;
        }
    }

    private String option(String name) {
        return options.getOrDefault(name, "");
    }

    private boolean is(String name) {
        return option(name).equals("True");
    }

    private int number(String name) {
        return option(name).matches("[0-9]+") ? Integer.parseInt(option(name)) : 0;
    }
}
