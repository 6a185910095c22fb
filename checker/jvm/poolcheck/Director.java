package poolcheck;

import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/**
 * Reads schedules from standard input, forces each, and writes down what happened.
 *
 * <p>A line is columns with tabs between them; `session.py` is the other end. The JVM halts when its
 * input ends, so it cannot outlive the command.
 */
public final class Director {
    private static final long PATIENCE_MILLISECONDS = 4000, SET_UP_MILLISECONDS = 20_000;

    /** The run cannot go on. What was done so far is still reported. */
    private static final class Halted extends Exception {}

    private final Class<?> subject;
    private final Stage stage;

    private Director(Class<?> subject, Driver driver) {
        this.subject = subject;
        stage = new Stage(driver);
    }

    public static void main(String[] arguments) {
        try {
            serve(arguments[0], arguments[1]);
        } catch (Throwable thrown) {
            thrown.printStackTrace();
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }

    private static void serve(String subject, String driver) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream output = new PrintStream(new FileOutputStream(FileDescriptor.out), false, StandardCharsets.UTF_8);
        System.setOut(System.err);
        Thread.setDefaultUncaughtExceptionHandler(Director::noteCrash);
        List<String[]> script = new ArrayList<>();
        for (String line; (line = input.readLine()) != null; ) {
            String[] columns = line.split("\t", -1);
            List<String> rest = Arrays.asList(columns).subList(1, columns.length);
            switch (columns[0]) {
                case "site" -> Hook.SITES.add(new Site(Hook.SITES.size(), columns));
                case "classes" -> Hook.CLASSES.addAll(rest);
                case "ignored" -> Hook.IGNORED.addAll(rest);
                case "fields" -> {
                    Hook.FIELDS.clear();
                    Hook.FIELDS.addAll(rest);
                }
                case "go" -> {
                    Driver made = (Driver) Site.load(driver).getConstructor().newInstance();
                    output.println(String.join("\n", new Director(Site.load(subject), made).run(script)) + "\nend");
                    output.flush();
                    script.clear();
                }
                default -> script.add(columns);
            }
        }
    }

    private static void noteCrash(Thread thread, Throwable thrown) {
        Actor actor = Stage.ACTORS.get(thread);
        if (actor != null && !actor.stage.isOver && !actor.stage.driver.expects(thrown)) {
            actor.stage.log.add("crash\t" + oneLine(thrown));
        }
    }

    private List<String> run(List<String[]> script) throws InterruptedException {
        try {
            setUp(script.get(0));
            for (String[] step : script.subList(1, script.size())) take(step);
            boolean quiet = stage.waiting.noLockIsHeld();
            stage.log.add("outcome\t" + aside(() -> stage.driver.outcome(quiet), PATIENCE_MILLISECONDS));
        } catch (Halted halted) {
            stage.log.add("halted");
        }
        for (Actor each : stage.started) {
            if (each.pending != null) stage.log.add("next\t" + each.name + "\t" + stage.describe(each.pending, ""));
        }
        List<String> log = List.copyOf(stage.log);
        stage.isOver = true;
        for (Actor each : stage.started) {
            if (each.pending != null) {
                each.release();
                each.thread.join(100);
            }
        }
        Stage.ACTORS.values().removeIf(it -> !it.thread.isAlive());
        return log;
    }

    private void setUp(String[] columns) throws InterruptedException, Halted {
        Map<String, String> options = new HashMap<>();
        for (String each : words(columns[3])) options.put(each.split("=")[0], each.split("=", 2)[1]);
        stage.newMembers = new ArrayDeque<>(words(columns[2]));
        stage.subject = aside(() -> stage.driver.setUp(subject, options, stage), SET_UP_MILLISECONDS);
        ArrayDeque<String> unclaimed = new ArrayDeque<>(words(columns[1]));
        stage.started.forEach(it -> unclaimed.remove(it.name));
        for (Actor each : List.copyOf(stage.started)) {
            if (!each.name.isEmpty()) each.thread.start();
            else if (!unclaimed.isEmpty()) each.name = unclaimed.poll();
            settle(each, SET_UP_MILLISECONDS);
        }
        noteWhoCanMove();
    }

    /** The columns: thread, cues, picks, new threads, new members, and a read that it may skip. */
    private void take(String[] columns) throws InterruptedException, Halted {
        stage.cues = new HashSet<>(words(columns[2]));
        stage.picks = new ArrayDeque<>(words(columns[3]));
        stage.newThreads = new ArrayDeque<>(words(columns[4]));
        stage.newMembers = new ArrayDeque<>(words(columns[5]));
        stage.log.add("step");
        Actor actor = stage.started.stream().filter(it -> it.name.equals(columns[1])).findAny().orElseThrow(Halted::new);
        Operation next = actor.pending;
        if (!columns[6].isEmpty() && !(next != null && next.verb().equals("read") && next.object().equals(columns[6]))) {
            stage.log.add("skipped");
        } else if (actor.canMove() || next != null && stage.cued("wakes spuriously")) {
            actor.release();
            settle(actor, PATIENCE_MILLISECONDS);
        } else {
            throw new Halted();
        }
        noteWhoCanMove();
    }

    private void settle(Actor actor, long milliseconds) throws InterruptedException, Halted {
        if (actor.settles(milliseconds)) return;
        String place = Arrays.stream(actor.thread.getStackTrace())
                .filter(it -> Hook.CLASSES.contains(it.getClassName()) && !it.getMethodName().startsWith("poolcheck$"))
                .map(Director::oneLine).findFirst().orElse("an unknown place");
        stage.log.add("stuck\t" + place);
        throw new Halted();
    }

    private void noteWhoCanMove() {
        StringBuilder line = new StringBuilder("enabled");
        for (Actor each : stage.started) {
            if (each.canMove()) line.append('\t').append(each.name);
        }
        stage.log.add(line.toString());
    }

    /** Runs the driver's code on a thread whose operations are no steps, and which may hang. */
    private Object aside(Callable<Object> work, long milliseconds) throws InterruptedException, Halted {
        Object[] result = {null};
        Thread thread = new Thread(() -> {
            try {
                result[0] = work.call();
            } catch (Throwable thrown) {
                stage.log.add("error\t" + oneLine(thrown.getCause() == null ? thrown : thrown.getCause()));
            }
        });
        stage.actor(thread).busy = true;
        thread.start();
        thread.join(milliseconds);
        if (thread.isAlive()) stage.log.add("error\tit did not return");
        if (result[0] == null) throw new Halted();
        return result[0];
    }

    private static List<String> words(String column) {
        return column.isEmpty() ? List.of() : List.of(column.split(","));
    }

    private static String oneLine(Object described) {
        return described.toString().replaceAll("\\s+", " ");
    }
}
