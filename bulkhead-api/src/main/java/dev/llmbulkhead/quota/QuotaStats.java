package dev.llmbulkhead.quota;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * The state of a bulkhead's quota and of what feedback has taught it, at one instant.
 *
 * @param levels each rate in force, configured or learned
 * @param pause how much longer a 429 holds all calls back; zero if none does
 * @param concurrencyCap the slots allowed while overload has lowered them
 * @param mixedUpstreams whether feedback is being ignored because calls go to several hosts,
 *     credentials or models
 * @param throttled how many 429s that waiting cures were reported
 * @param refused how many 429s that waiting cannot cure were reported
 * @param overloaded how many overloads were reported
 * @param ignored how many pieces of feedback were nonsense, out of date or from mixed upstreams
 */
public record QuotaStats(
    List<Level> levels,
    Duration pause,
    OptionalInt concurrencyCap,
    boolean mixedUpstreams,
    long throttled,
    long refused,
    long overloaded,
    long ignored) {

  /** The state of a bulkhead with no quota that has had no feedback. */
  public static final QuotaStats NONE =
      new QuotaStats(List.of(), Duration.ZERO, OptionalInt.empty(), false, 0, 0, 0, 0);

  /** Copies the levels. */
  public QuotaStats {
    levels = List.copyOf(levels);
  }

  /** Returns the level of a meter's rate with the shortest period, if the meter has any. */
  public Optional<Level> level(Meter meter) {
    return levels.stream().filter(level -> level.rate().meter() == meter).findFirst();
  }

  /**
   * One rate and what is left of it.
   *
   * @param rate the limit; there is one level for each meter and period
   * @param available what could be spent now; negative while in debt
   * @param learned whether the limit came from feedback
   */
  public record Level(Rate rate, long available, boolean learned) {}
}
