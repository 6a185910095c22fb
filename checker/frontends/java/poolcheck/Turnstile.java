package poolcheck;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** Lets threads through the {@link Gate} in the order of a trace, and reports what they do. */
public final class Turnstile {
    /** The message of an exception that the scenario throws on purpose. */
    public static final String FAULT = "poolcheck's fault";
    /** Timeouts count polls rather than elapsed time, so that a busy machine is not mistaken for a hang. */
    private static final int MOST_POLLS = 5000, POLLS_OF_QUIET = 300, POLLS_OF_BLOCKING = 20;

    private final List<Gate.Passage> script = new ArrayList<>();
    private final PrintStream report;

    public Turnstile(PrintStream report) {
        this.report = report;
        Thread.setDefaultUncaughtExceptionHandler((thread, thrown) -> {
            for (Gate.Held each : Gate.threads) {
                if (each.thread == thread) report.println("crash\t" + each.name + "\t" + thrown.getClass().getName());
            }
        });
    }

    /** The columns are the thread, the site, the cues, the elapsed microseconds and the value. */
    public void add(List<String> columns) {
        Set<String> cues = Set.of(columns.get(2).split(","));
        int site = Integer.parseInt(columns.get(1));
        script.add(new Gate.Passage(columns.get(0), site, cues, Long.parseLong(columns.get(3)), columns.get(4)));
    }

    /** If {@code skipped} is not negative, the thread is free until it comes to its first gate once more than that. */
    public void start(String name, int skipped, Runnable body) {
        Gate.Held held = Gate.enrol(name, new Thread(body, name));
        if (skipped >= 0) {
            held.skipped = skipped;
            held.firstSite = script.stream().filter(it -> it.thread().equals(name)).mapToInt(it -> it.site())
                    .findFirst().orElse(Integer.MAX_VALUE);
        }
        held.thread.start();
    }

    /** False if a thread has left the script. */
    public boolean follow() throws InterruptedException {
        for (Gate.Passage passage : script) {
            Gate.Held held = named(passage.thread());
            if (held != null) await(() -> held.site >= 0 || hasEnded(held), MOST_POLLS);
            if (held == null || held.site != passage.site()) {
                report.println("strays\t" + (held == null || hasEnded(held) ? "ended" : held.site));
                return false;
            }
            if (!passage.cues().contains("stays")) pass(held, passage);
            report.println("passed");
        }
        for (Gate.Held each : Gate.threads) settle(each, true);
        return true;
    }

    /** Lets the threads run as they will, and reports those that are still there a while later. */
    public void open() throws InterruptedException {
        Gate.isOpen = true;
        await(() -> List.of(Gate.threads).stream().allMatch(Turnstile::hasEnded), POLLS_OF_QUIET);
        for (Gate.Held each : Gate.threads) settle(each, true);
        for (Gate.Held each : Gate.threads) if (each.thread.isAlive()) report.println("left\t" + each.name);
    }

    private static void pass(Gate.Held held, Gate.Passage passage) throws InterruptedException {
        held.site = -1;
        held.passage = passage;
        settle(held, passage.cues().contains("blocks"));
        if (passage.cues().contains("ignores-interrupt")) held.thread.interrupt();
    }

    /** Waits until the thread is at its next gate or has ended, or, if it may, has blocked. */
    private static void settle(Gate.Held held, boolean mayBlock) throws InterruptedException {
        int[] blocked = {0};
        await(() -> {
            blocked[0] = held.thread.getState() == Thread.State.RUNNABLE ? 0 : blocked[0] + 1;
            return held.site >= 0 && !Gate.isOpen || hasEnded(held) || mayBlock && blocked[0] > POLLS_OF_BLOCKING;
        }, Gate.isOpen ? POLLS_OF_QUIET : MOST_POLLS);
    }

    private static void await(BooleanSupplier condition, int polls) throws InterruptedException {
        for (int poll = 0; poll < polls && !condition.getAsBoolean(); poll++) Thread.sleep(1);
    }

    private static boolean hasEnded(Gate.Held held) {
        return held.thread.getState() == Thread.State.TERMINATED;
    }

    private static Gate.Held named(String name) {
        for (Gate.Held each : Gate.threads) if (each.name.equals(name)) return each;
        return null;
    }
}
