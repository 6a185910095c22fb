package poolcheck;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;

/** Where instrumented code arrives. It decides which instructions are steps. */
public final class Hook {
    static final List<Site> SITES = new ArrayList<>();
    /** The instrumented classes; the fields that the model has; and what it declares left out. */
    static final Set<String> CLASSES = new HashSet<>(), FIELDS = new HashSet<>(), IGNORED = new HashSet<>();

    private static final Set<String> ON_THREADS =
            Set.of("start", "interrupt", "interrupted", "isInterrupted", "join", "isAlive", "getState");
    private static final Set<String> ON_OBJECTS = Set.of("wait", "notify", "notifyAll");
    private static final Set<String> NO_STEPS =
            Set.of("newCondition", "setExclusiveOwnerThread", "isHeldByCurrentThread", "getHoldCount");

    private Hook() {}

    public static Object at(Object[] values, int number) throws Throwable {
        Site site = SITES.get(number);
        Object receiver = site.receiver(values);
        Object[] arguments = site.arguments(values);
        if (receiver == null) throw new NullPointerException();
        Actor me = Stage.ACTORS.get(Thread.currentThread());
        switch (site.kind) {
            case "read", "write":
                return me == null ? site.perform(receiver, arguments) : access(me, site, receiver, arguments);
            case "enter", "exit":
                monitor(me, site, receiver, site.kind.equals("enter"));
                return null;
            case "synchronized":
                monitor(me, site, receiver, true);
                try {
                    return site.perform(receiver, arguments);
                } finally {
                    monitor(me, site, receiver, false);
                }
            default:
                return me == null ? site.perform(receiver, arguments) : call(me, site, receiver, arguments);
        }
    }

    /** A field that the model lacks is a constant until it is written, and writing is a step. */
    private static Object access(Actor me, Site site, Object holder, Object[] arguments) throws Throwable {
        // Elements of arrays are not watched, so getting at an array must never pass unseen.
        boolean isStep = site.kind.equals("write") || FIELDS.contains(site.name) || site.field().getType().isArray();
        Object value = isStep && !me.busy && !IGNORED.contains(site.name) && !site.field().isSynthetic()
                ? me.step(new Operation(site.number, site.name, holder, site.kind, arguments), body(site, holder, arguments))
                : site.perform(holder, arguments);
        if (site.kind.equals("read") && value != null && !site.field().getType().isPrimitive()
                && !site.field().isSynthetic()) {
            me.stage.origins.putIfAbsent(value, new Stage.Origin(site.name, holder));
        }
        return value;
    }

    private static void monitor(Actor me, Site site, Object receiver, boolean enter) throws Throwable {
        if (me == null || me.busy) return;
        Operation operation = describe(me, site, receiver, enter ? "lock" : "unlock");
        if (!IGNORED.contains(operation.object())) me.stage.waiting.monitor(me, operation, receiver);
    }

    private static Object call(Actor me, Site site, Object receiver, Object[] arguments) throws Throwable {
        Class<?> implementer = site.implementer(receiver);
        if (implementer == Thread.class && site.name.equals("sleep")) return null;
        if (implementer.getName().endsWith("ThreadContainer") && site.name.equals("start")) {
            return Calls.start(me, describe(me, site, arguments[0], "start"), (Thread) arguments[0], body(site, receiver, arguments));
        }
        if (!isOperation(me.stage, site, implementer, receiver)) {
            Object result = site.perform(receiver, arguments);
            if (result instanceof Condition condition && receiver instanceof Lock lock) {
                me.stage.waiting.lockOf.put(condition, lock);
            }
            return result;
        }
        Object subject = site.isStatic ? me.thread : receiver;
        Operation operation = describe(me, site, subject, site.name, arguments);
        if (site.name.equals("start") && receiver instanceof Thread thread) {
            return Calls.start(me, operation, thread, body(site, receiver, arguments));
        }
        if (me.busy) me.stage.noteMember(receiver, site.name, arguments);
        if (me.busy || IGNORED.contains(operation.object()) || IGNORED.contains(operation.object() + "." + site.name)) {
            return implementer == Object.class ? null : site.perform(receiver, arguments);
        }
        return Calls.take(me, site, operation, subject, arguments);
    }

    private static boolean isOperation(Stage stage, Site site, Class<?> implementer, Object receiver) {
        if (implementer == Object.class) return ON_OBJECTS.contains(site.name);
        if (implementer == Thread.class) return ON_THREADS.contains(site.name);
        if (!implementer.getModule().isNamed() || CLASSES.contains(implementer.getName())) return false;
        if (Proxy.isProxyClass(implementer) || receiver instanceof RejectedExecutionHandler) return false;
        if (receiver instanceof Enum || receiver instanceof ThreadFactory || receiver instanceof ThreadLocal
                || receiver instanceof java.util.Random || NO_STEPS.contains(site.name)
                || implementer.getName().startsWith("jdk.internal.")) return false;
        // The model walks a list item by item, and has no step for beginning to.
        if (receiver instanceof List && site.name.equals("iterator")) return false;
        if (receiver instanceof Iterator) return site.name.equals("remove");
        return stage.origins.containsKey(receiver) || implementer.getName().startsWith("java.util.concurrent.");
    }

    private static Operation describe(Actor me, Site site, Object receiver, String verb, Object... arguments) {
        Stage.Origin origin = receiver == me.stage.subject ? null : me.stage.origins.get(receiver);
        if (receiver instanceof Thread) origin = new Stage.Origin("Thread", receiver);
        if (origin == null) origin = new Stage.Origin(receiver instanceof java.util.concurrent.Future ? "future" : "this", receiver);
        return new Operation(site.number, origin.field(), origin.holder(), verb, arguments);
    }

    static Operation.Body body(Site site, Object receiver, Object[] arguments) {
        return () -> {
            Object result = site.perform(receiver, arguments);
            return site.returnsNothing() ? Operation.NOTHING : result;
        };
    }
}
