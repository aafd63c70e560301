package dev.llmbulkhead.http.adapter;

import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One request's HTTP timeout, as it runs down over all the leaders that the request follows. */
final class Patience {
  /** A request is not worth sending and paying for with less than a tenth of its time. */
  private static final int LEAST_USEFUL_PART = 10;

  /** The time is up. */
  static final class Exhausted extends RuntimeException {}

  /**
   * How a leader timed out.
   *
   * @param unannounced whether that was by a timeout of its client that the adapter cannot read
   */
  record Lapse(Duration ran, boolean unannounced) {}

  private final Object likeness;
  private @Nullable Duration timeout;
  private Duration spent = Duration.ZERO;

  Patience(Optional<Duration> timeout, Object likeness) {
    this.timeout = timeout.orElse(null);
    this.likeness = likeness;
  }

  boolean isBounded() {
    return timeout != null;
  }

  /** Most clients time a silence and not a whole reply, and some servers keep one alive so. */
  Duration left(Duration waited) {
    Duration whole = Objects.requireNonNull(timeout);
    Duration left = whole.minus(spent).minus(waited);
    if (!left.isPositive()) {
      left = Watchdog.shortestSilence(likeness).map(whole::minus).orElse(left);
    }
    if (!left.isPositive()) {
      throw new Exhausted();
    }
    return left;
  }

  /**
   * Counts a wait that ended in the leader's timeout, and says whether to start again. If not, it
   * returns once the time is up.
   */
  boolean outlasts(Lapse lapse, Duration waited) {
    if (timeout == null && lapse.unannounced) {
      // Identical requests are of one client, so the leader has shown what this one has too.
      timeout = lapse.ran;
    }
    spent = spent.plus(waited.compareTo(lapse.ran) < 0 ? waited : lapse.ran);
    if (timeout == null) {
      return true;
    }
    Duration left = timeout.minus(spent);
    if (left.compareTo(timeout.dividedBy(LEAST_USEFUL_PART)) > 0) {
      return true;
    }
    LockSupport.parkNanos(left.toNanos());
    return false;
  }
}
