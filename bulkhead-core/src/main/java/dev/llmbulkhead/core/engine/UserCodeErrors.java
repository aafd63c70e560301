package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.report.Log;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Counts and logs the failures of users' listeners and functions, which never fail a call. */
public final class UserCodeErrors {
  /** A hook that fails on every call must not flood the log. */
  private static final int LOG_ALL_UP_TO = 100;

  private static final int THEN_LOG_EVERY = 1_000;

  private final String bulkhead;
  private final AtomicLong errors = new AtomicLong();

  UserCodeErrors(String bulkhead) {
    this.bulkhead = bulkhead;
  }

  /** Notes that {@code hook} threw. */
  public void failed(String hook, Throwable thrown) {
    long count = errors.incrementAndGet();
    if (count <= LOG_ALL_UP_TO || count % THEN_LOG_EVERY == 0) {
      log("The " + hook + " of bulkhead '" + bulkhead + "' (hook error " + count + ")", thrown);
    }
  }

  /** Returns what {@code usageOf} reads from {@code source}, or null if it throws. */
  public <T extends @Nullable Object> @Nullable TokenUsage readUsage(
      Function<? super T, @Nullable TokenUsage> usageOf, T source) {
    try {
      return usageOf.apply(source);
    } catch (Throwable thrown) {
      failed("usage reader", thrown);
      return null;
    }
  }

  long count() {
    return errors.get();
  }

  /** Logs the type and stack of {@code thrown}, but not its message, which may quote a prompt. */
  public static void log(String subject, Throwable thrown) {
    String type = thrown.getClass().getName();
    var stack = new Throwable(type + " (message withheld: it may quote a prompt)");
    stack.setStackTrace(thrown.getStackTrace());
    Log.write(
        "dev.llmbulkhead", System.Logger.Level.WARNING, () -> subject + " threw " + type, stack);
  }
}
