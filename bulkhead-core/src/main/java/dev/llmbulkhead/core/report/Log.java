package dev.llmbulkhead.core.report;

import java.lang.System.Logger.Level;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Writes to the application's logger, which may throw. */
public final class Log {
  private Log() {}

  public static void write(
      String logger, Level level, Supplier<String> line, @Nullable Throwable stack) {
    try {
      System.getLogger(logger).log(level, line, stack);
    } catch (RuntimeException loggerFailed) {
      // There is nowhere left to report to, and a verdict or a release must still go through.
    }
  }
}
