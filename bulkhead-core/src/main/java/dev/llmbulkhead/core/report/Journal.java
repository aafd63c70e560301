package dev.llmbulkhead.core.report;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.TimeSource;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A bulkhead's log, which no storm can flood, and its latest refusals. Any thread may use it, but
 * not under the engine's lock. A tenant's name may be its key, so none is ever logged.
 */
public final class Journal {
  private static final long MINUTE = Duration.ofMinutes(1).toNanos();
  private static final int CHANGES_A_MINUTE = 10;
  private static final long SILENT = -1;

  private final String bulkhead;
  private final TimeSource time;
  private final Map<RejectReason, Map<@Nullable Limit, Ration>> refusals =
      new EnumMap<>(RejectReason.class);
  private final Ration changes = new Ration();
  private final Recent<Refusal> recent = new Recent<>();

  /** One call that was refused, or would have been but for observe mode. */
  record Refusal(
      long at,
      @Nullable String tenant,
      RejectReason reason,
      @Nullable Limit limit,
      boolean bypassed) {}

  /** The lines of one kind in the current minute. */
  private static final class Ration {
    long since;
    int written;
    long skipped;

    /**
     * Returns how many lines were left out since the last, or {@link #SILENT} to leave this out.
     */
    long take(long now, int lines) {
      if (written == 0 || now - since >= MINUTE) {
        since = now;
        written = 0;
      }
      if (written == lines) {
        skipped++;
        return SILENT;
      }
      written++;
      long before = skipped;
      skipped = 0;
      return before;
    }
  }

  public Journal(String bulkhead, TimeSource time) {
    this.bulkhead = bulkhead;
    this.time = time;
  }

  /**
   * Notes a refusal, on the thread of its caller, whose logging context then goes with the line.
   */
  public void refused(Rejection rejection, @Nullable String tenant, boolean bypassed) {
    var refusal =
        new Refusal(
            time.nanoTime(), tenant, rejection.reason(), rejection.limit().orElse(null), bypassed);
    long skipped;
    synchronized (this) {
      recent.add(refusal);
      skipped =
          refusals
              .computeIfAbsent(refusal.reason, reason -> new HashMap<>())
              .computeIfAbsent(refusal.limit, limit -> new Ration())
              .take(refusal.at, 1);
    }
    if (skipped == SILENT) {
      return;
    }
    boolean wanted =
        bypassed
            || refusal.reason == RejectReason.ABORTED
            || refusal.reason == RejectReason.SHUTDOWN;
    Log.write(
        "dev.llmbulkhead.refusals",
        wanted ? Level.INFO : Level.WARNING,
        () ->
            (bypassed
                    ? "Observe mode let a call run that would have waited, or else met this: "
                    : "")
                + Words.oneLine(rejection.message())
                + rejection.limit().map(limit -> " [limit=" + name(limit) + "]").orElse("")
                + (skipped == 0 ? "" : " " + skipped + " more like it were not logged."),
        null);
  }

  private static String name(Limit limit) {
    return limit.name().toLowerCase(Locale.ROOT);
  }

  /** Logs what an operator or another replica has changed, as the rest of "Bulkhead 'x' ...". */
  public void changed(Supplier<String> what) {
    long now = time.nanoTime();
    long skipped;
    synchronized (this) {
      skipped = changes.take(now, CHANGES_A_MINUTE);
    }
    if (skipped != SILENT) {
      Log.write(
          "dev.llmbulkhead.changes",
          Level.INFO,
          () ->
              Words.oneLine("Bulkhead '" + bulkhead + "' " + what.get() + ".")
                  + (skipped == 0 ? "" : " " + skipped + " earlier changes were not logged."),
          null);
    }
  }

  synchronized List<Refusal> latestRefusals() {
    return recent.copy();
  }

  long now() {
    return time.nanoTime();
  }
}
