package dev.llmbulkhead.quota;

import dev.llmbulkhead.snapshot.Snapshots;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/** The state of a bulkhead's quota and of what feedback has taught it, at one instant. */
public sealed interface QuotaStats permits Snapshots.QuotaStats {
  /** Returns each rate in force, configured or learned. */
  List<Level> levels();

  /** Returns how much longer a 429 holds all calls back; zero if none does. */
  Duration pause();

  /** Returns the slots allowed while overload has lowered them. */
  OptionalInt concurrencyCap();

  /**
   * Returns whether feedback is being ignored because calls go to several hosts, credentials or
   * models.
   */
  boolean mixedUpstreams();

  /** Returns how many 429s that waiting cures were reported. */
  long throttled();

  /** Returns how many 429s that waiting cannot cure were reported. */
  long refused();

  /** Returns how many overloads were reported. */
  long overloaded();

  /** Returns how many pieces of feedback were nonsense, out of date or from mixed upstreams. */
  long ignored();

  /** Returns the state of a bulkhead with no quota that has had no feedback. */
  static QuotaStats none() {
    return new Snapshots.QuotaStats(
        List.of(), Duration.ZERO, OptionalInt.empty(), false, 0, 0, 0, 0);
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
