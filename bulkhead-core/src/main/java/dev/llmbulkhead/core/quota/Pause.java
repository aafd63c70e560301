package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.Meter;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Holds all calls back after a 429, then lets them resume at a rate that doubles each second. The
 * 429s of calls that were already on their way belong to the same episode, and do not lengthen the
 * backoff.
 */
final class Pause {
  /** Waits of a day have been seen. Past this, asking again costs less than believing it. */
  private static final long LONGEST = 2 * Nanos.MINUTE;

  private static final long FIRST_BACKOFF = Nanos.SECOND;
  private static final long LONGEST_BACKOFF = 30 * Nanos.SECOND;
  private static final long RESUMING = 8 * Nanos.SECOND;
  private static final double SLOWEST_RESUME_PER_SECOND = 4;
  private static final double RESUME_BURST_SECONDS = 0.1;

  private final History history;

  private long until;
  private long backoff;
  private long lastCallOfEpisode = -1;
  private @Nullable Ramp resume;

  Pause(History history) {
    this.history = history;
  }

  /** Pauses for a call's 429, and returns whether that began a new episode. */
  boolean begin(@Nullable Stamp sent, @Nullable Duration retryAfter, long now) {
    boolean fresh = sent == null ? now >= until : sent.call > lastCallOfEpisode;
    if (fresh) {
      // The last backoff was too short only if nearly nothing has got through since.
      boolean again = resume != null && history.lastCall() - lastCallOfEpisode <= 2;
      backoff = again ? Math.min(2 * backoff, LONGEST_BACKOFF) : FIRST_BACKOFF;
      lastCallOfEpisode = history.lastCall();
    }
    boolean told = retryAfter != null && !retryAfter.isNegative();
    if (!told && !fresh) {
      return false;
    }
    long end =
        now + (retryAfter != null && told ? Math.min(Nanos.of(retryAfter), LONGEST) : backoff);
    if (fresh || end > until) {
      until = Math.max(until, end);
      double lately = history.since(Meter.REQUESTS, now - Nanos.MINUTE) / 60.0;
      double first = Math.max(SLOWEST_RESUME_PER_SECOND, lately / 2);
      resume =
          new Ramp(
              Meter.REQUESTS,
              until,
              RESUMING,
              RESUME_BURST_SECONDS,
              seconds -> first * Math.pow(2, seconds));
    }
    return fresh;
  }

  long left(long now) {
    return Math.max(0, until - now);
  }

  /** Returns what holds calls back, during the pause and while they resume. */
  @Nullable Ramp ramp(long now) {
    if (resume != null && resume.isOver(now)) {
      resume = null;
    }
    return resume;
  }
}
