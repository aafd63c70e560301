package dev.llmbulkhead.quota;

import dev.llmbulkhead.snapshot.Snapshots;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * The state of a bulkhead's quota and of what feedback has taught it, at one instant. Where
 * upstreams differ, it shows the tightest of each limit.
 */
public sealed interface QuotaStats permits Snapshots.QuotaStats {
  /**
   * Returns each rate in force, configured or learned.
   *
   * <p>Where upstreams differ, it is the tightest of each.
   */
  List<Level> levels();

  /** Returns the longest that is left of any upstream's stated wait; zero if none is stated. */
  Duration pause();

  /**
   * Returns the calls at once to which overloads have capped an upstream. It holds only calls that
   * queue.
   */
  OptionalInt concurrencyCap();

  /**
   * Returns the calls at once that {@link dev.llmbulkhead.BulkheadBuilder#adaptiveConcurrency} has
   * found to fill a server; empty while no server has shown a queue.
   */
  OptionalInt adaptiveLimit();

  /** Returns whether several named upstreams are known. Each keeps its own feedback. */
  boolean mixedUpstreams();

  /** Returns how many 429s that waiting cures were reported. */
  long throttled();

  /** Returns how many 429s that waiting cannot cure were reported. */
  long refused();

  /** Returns how many overloads were reported. */
  long overloaded();

  /** Returns how many pieces of feedback were nonsense or out of date. */
  long ignored();

  /** Returns the state of a bulkhead with no quota that has had no feedback. */
  static QuotaStats none() {
    return new Snapshots.QuotaStats(
        List.of(), Duration.ZERO, OptionalInt.empty(), OptionalInt.empty(), false, 0, 0, 0, 0);
  }

  /** Returns the level of a meter's rate with the shortest period, if the meter has any. */
  default Optional<Level> level(Meter meter) {
    return levels().stream().filter(level -> level.rate().meter() == meter).findFirst();
  }

  /** One rate and what is left of it. */
  sealed interface Level permits Snapshots.Level {
    /** Returns the limit; there is one level for each meter and period. */
    Rate rate();

    /** Returns what could be spent now; negative while in debt. */
    long available();

    /** Returns whether the limit came from feedback. */
    boolean learned();
  }
}
