package dev.llmbulkhead;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import org.jspecify.annotations.Nullable;

/**
 * Holds the caller in force on a thread. From Java 25 on that is a scoped value, so that the forks
 * of an application's own structured scope inherit it. Before, it is a thread-local.
 */
abstract class CallerSlot {
  static CallerSlot forThisJvm() {
    return Runtime.version().feature() >= 25 ? new Scoped() : new Local();
  }

  abstract CallerContext get();

  abstract void runAs(CallerContext caller, Runnable block);

  /** Throws a checked exception that the compiler has lost sight of. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  static <E extends Throwable> E rethrow(Throwable thrown) throws E {
    throw (E) thrown;
  }

  private static final class Local extends CallerSlot {
    @SuppressWarnings("ThreadLocalUsage") // A process has one slot.
    private final ThreadLocal<@Nullable CallerContext> callers = new ThreadLocal<>();

    @Override
    CallerContext get() {
      CallerContext caller = callers.get();
      return caller == null ? CallerContext.anonymous() : caller;
    }

    @Override
    void runAs(CallerContext caller, Runnable block) {
      CallerContext outer = callers.get();
      callers.set(caller);
      try {
        block.run();
      } finally {
        callers.set(outer);
      }
    }
  }

  /** This module is compiled for Java 21, so it reaches {@code ScopedValue} by handles. */
  private static final class Scoped extends CallerSlot {
    private static final MethodHandle OR_ELSE;
    private static final MethodHandle RUN_WHERE;

    static {
      try {
        var lookup = MethodHandles.publicLookup();
        Class<?> type = Class.forName("java.lang.ScopedValue");
        Class<?> carrier = Class.forName("java.lang.ScopedValue$Carrier");
        Object value = type.getMethod("newInstance").invoke(null);
        OR_ELSE =
            lookup
                .findVirtual(type, "orElse", methodType(Object.class, Object.class))
                .bindTo(value);
        RUN_WHERE =
            MethodHandles.filterArguments(
                lookup.findVirtual(carrier, "run", methodType(void.class, Runnable.class)),
                0,
                lookup
                    .findStatic(type, "where", methodType(carrier, type, Object.class))
                    .bindTo(value));
      } catch (ReflectiveOperationException e) {
        throw new LinkageError("Java 25 and later have scoped values", e);
      }
    }

    @Override
    CallerContext get() {
      try {
        return (CallerContext) (Object) OR_ELSE.invokeExact((Object) CallerContext.anonymous());
      } catch (Throwable thrown) {
        throw CallerSlot.<RuntimeException>rethrow(thrown);
      }
    }

    @Override
    void runAs(CallerContext caller, Runnable block) {
      try {
        RUN_WHERE.invokeExact((Object) caller, block);
      } catch (Throwable thrown) {
        throw CallerSlot.<RuntimeException>rethrow(thrown);
      }
    }
  }
}
