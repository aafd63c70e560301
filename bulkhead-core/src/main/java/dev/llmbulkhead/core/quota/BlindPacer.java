package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule.Refill;
import dev.llmbulkhead.quota.Meter;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Finds a limit that shows only as 429s.
 *
 * <p>At each 429 the provider has nothing left, so what it accepted between two of them, over the
 * time between, is the rate open to us, whoever else uses the key. We then send a little below that
 * rate and speed up. The provider's bucket fills while we are below and drains once we are above,
 * so nothing is lost, and the next 429 comes minutes later with a better measurement. If none
 * comes, the rate takes off and the pacing ends. A lone 429 sets no pace.
 */
final class BlindPacer {
  /** How far back 429s are measured from. */
  private static final long MEMORY = 6 * Nanos.MINUTE;

  /** With fewer accepted calls than this between 429s, the rate is not known. */
  private static final int FEWEST_CALLS = 8;

  private static final long SHORTEST_MEASURE = 3 * Nanos.SECOND;
  private static final int MOST_MARKS = 64;

  /** A probe starts this share below the rate, and ends as far above. */
  private static final double WIDE_SWING = 0.2;

  private static final double NARROW_SWING = 0.03;

  /** The seconds' worth that can be saved up, for each unit of swing: 30 s, or 4.5 s. */
  private static final double BURST_PER_SWING = 150;

  /** Where 429s and throughput trade off, the aim is one 429 in this many calls. */
  private static final int CALLS_PER_429 = 85;

  /** The share by which a 429 that came at once lowers the rate. */
  private static final double STEERING = 0.08;

  private static final double SHORTEST_PROBE_SECONDS = 20;

  private static final double LONGEST_PROBE_SECONDS = 240;

  /** After its first length a probe doubles the rate this often, then ends. */
  private static final int DOUBLINGS = 3;

  /** A moment at which the provider had nothing left, and all it had accepted by then. */
  private record Mark(long time, Amounts accepted) {}

  private final History history;
  private final ArrayDeque<Mark> marks = new ArrayDeque<>();
  private final Amounts turnedAway = new Amounts();

  private @Nullable Ramp pace;
  private double measured;

  /** Whether a provider that we took to have fixed windows has shown that it refills steadily. */
  private boolean refillsSteadily;

  BlindPacer(History history) {
    this.history = history;
  }

  /**
   * Notes a call that was booked but got a 429.
   *
   * @param late whether its episode has already been marked
   */
  void turnedAway(Charge charge, boolean late) {
    for (Meter meter : Amounts.METERS) {
      turnedAway.add(meter, charge.cost(meter));
      if (late && !marks.isEmpty()) {
        marks.getLast().accepted().add(meter, -charge.cost(meter));
      }
    }
  }

  /** Measures the rate at the first 429 of an episode, whose pause lasts until {@code resume}. */
  void exhausted(@Nullable Meter named, Refill refill, long resume, long now) {
    if (ramp(now) != null && !marks.isEmpty() && now - marks.getLast().time() < SHORTEST_MEASURE) {
      return; // The same shortage still: it says nothing of the new pace.
    }
    Mark mark = new Mark(resume, new Amounts());
    for (Meter meter : Amounts.METERS) {
      mark.accepted().add(meter, history.total(meter) - turnedAway.get(meter));
    }
    marks.removeIf(old -> now - old.time() > 2 * MEMORY);
    while (marks.size() >= MOST_MARKS
        || (marks.size() > 1 && now - marks.getFirst().time() > MEMORY)) {
      marks.removeFirst();
    }
    if (!marks.isEmpty()) {
      // A fresh window that lets calls in is not used up within seconds.
      refillsSteadily |=
          now - marks.getLast().time() < Nanos.MINUTE / 6
              && between(marks.getLast(), mark, Meter.REQUESTS) >= FEWEST_CALLS
              && resume - now < Nanos.MINUTE / 6;
      boolean countsTokens = between(marks.getFirst(), mark, Meter.TOKENS) > 0;
      measure(
          named != null ? named : countsTokens ? Meter.TOKENS : Meter.REQUESTS, mark, refill, now);
    }
    marks.addLast(mark);
  }

  private void measure(Meter meter, Mark mark, Refill refill, long now) {
    // A window, or a second's worth of requests, saves little up for later.
    boolean savesUp = (refill == Refill.CONTINUOUS || refillsSteadily) && meter != Meter.REQUESTS;
    Ramp last = ramp(now);
    double reached = last != null && last.meter == meter ? last.perSecond(now) : 0;
    if (reached > 0 && reached < measured) {
      // A 429 below the measured rate: there may be less than there was, so trust only what is new.
      keepNewest(mark, savesUp ? 0 : Nanos.MINUTE);
    }
    Mark first = marks.getFirst();
    if (!isEnough(first, mark) || between(first, mark, meter) <= 0) {
      return;
    }
    double seconds = (double) (mark.time() - first.time()) / Nanos.SECOND;
    double accepted = between(first, mark, meter) / seconds;
    // A short measurement may be far out, so it is soon left behind.
    double probe = Math.min(3 * seconds, LONGEST_PROBE_SECONDS);
    if (savesUp) {
      start(meter, mark, accepted, WIDE_SWING, probe);
      return;
    }
    // Here a higher rate always gains a little and meets more 429s, and what went unused is missing
    // from the measurement. So we steer by how many calls got through since the last 429.
    double lasted = (double) between(marks.getLast(), mark, Meter.REQUESTS) / CALLS_PER_429;
    double most = accepted * (1 + STEERING * Math.min(lasted - 1, 1.5));
    double secondsPerCall = seconds / between(first, mark, Meter.REQUESTS);
    probe = Math.min(probe, 4 * CALLS_PER_429 * secondsPerCall);
    start(meter, mark, Math.min(Math.max(reached, accepted), most), NARROW_SWING, probe);
  }

  private void start(Meter meter, Mark from, double rate, double swing, double probeSeconds) {
    double probe = Math.max(probeSeconds, SHORTEST_PROBE_SECONDS);
    long length = (long) (probe * (1 + DOUBLINGS) * Nanos.SECOND);
    measured = rate;
    pace =
        new Ramp(
            meter,
            from.time(),
            length,
            BURST_PER_SWING * swing,
            time -> rate * share(time / probe, swing));
  }

  /** Drops the oldest marks, as long as enough is left to measure {@code span} up to a new one. */
  private void keepNewest(Mark mark, long span) {
    Mark oldest = marks.removeFirst();
    while (!marks.isEmpty()
        && isEnough(marks.getFirst(), mark)
        && mark.time() - marks.getFirst().time() >= span) {
      oldest = marks.removeFirst();
    }
    marks.addFirst(oldest);
  }

  /** Rises from {@code 1 - swing} to {@code 1 + swing} over one probe, and then ever faster. */
  private static double share(double probes, double swing) {
    return probes <= 1 ? 1 + swing * (2 * probes - 1) : (1 + swing) * Math.pow(2, probes - 1);
  }

  private static boolean isEnough(Mark from, Mark to) {
    return to.time() - from.time() >= SHORTEST_MEASURE
        && between(from, to, Meter.REQUESTS) >= FEWEST_CALLS;
  }

  private static long between(Mark from, Mark to, Meter meter) {
    return to.accepted().get(meter) - from.accepted().get(meter);
  }

  /** Returns the pace in force, if any. */
  @Nullable Ramp ramp(long now) {
    if (pace != null && pace.isOver(now)) {
      pace = null;
    }
    return pace;
  }
}
