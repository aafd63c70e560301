package dev.llmbulkhead.core.upstream.capacity;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.List;

/**
 * Tells a growing queue from an API that is merely slow, without holding back a call.
 *
 * <p>A slow API has more calls in flight too, so it is not enough that both figures are high. In a
 * queue, each call that is sent behind more calls waits longer, by a steady amount. A step in an
 * API's latency shows in only one half of a run of calls, a long tail scatters widely, and a drift
 * is gentle and follows the time, not the calls.
 */
final class Growth {
  private static final int KEPT = 256;

  /** A busy server's calls are sampled, so that those kept span several times a call's length. */
  private static final int SAMPLES_OF_A_FLIGHT = 64;

  private static final int SHORTEST_HALF = 5;

  /** The seconds by which the delay must rise within each half of a run. */
  private static final double LEAST_RISE = 0.7;

  /** The delay that a server gains each second when it gets 1.4 times what it can serve. */
  private static final double STEEP = 0.4;

  /** In standard errors. It is high because many runs are looked at, over and over. */
  private static final double CERTAIN = 4.3;

  private static final Comparator<Timing> AS_SENT =
      Comparator.comparingLong(Timing::sentAt).thenComparingInt(Timing::inFlight);

  private final TokenTimes times;
  private final ArrayDeque<Timing> recent = new ArrayDeque<>();
  private int skipped;

  Growth(TokenTimes times) {
    this.times = times;
  }

  void add(Timing call) {
    if (++skipped > call.inFlight() / SAMPLES_OF_A_FLIGHT) {
      skipped = 0;
      recent.addLast(call);
      if (recent.size() > KEPT) {
        recent.removeFirst();
      }
    }
  }

  void forget() {
    recent.clear();
  }

  /** Returns whether any run of the latest calls shows a queue. */
  boolean showsQueue() {
    // In the order of their answers, calls after a step would seem to wait longer and longer.
    List<Timing> calls = recent.stream().sorted(AS_SENT).toList();
    for (int half = SHORTEST_HALF; 2 * half <= calls.size(); half += half / 3) {
      if (showsQueue(calls.subList(calls.size() - 2 * half, calls.size()))) {
        return true;
      }
    }
    return false;
  }

  private boolean showsQueue(List<Timing> run) {
    Line whole = Line.through(run, times);
    boolean steep = isSteep(whole) && whole.scatter() < 0.18;
    boolean followsCalls = whole.certaintyBesideTime() > CERTAIN + 1 && whole.scatter() < 0.1;
    if (!(whole.certainty() > CERTAIN && (steep || followsCalls))) {
      return false;
    }
    Line earlier = Line.through(run.subList(0, run.size() / 2), times);
    Line later = Line.through(run.subList(run.size() / 2, run.size()), times);
    return risesWith(whole, earlier, 2)
        && risesWith(whole, later, 2.5)
        && (followsCalls || isSteep(later));
  }

  private static boolean isSteep(Line line) {
    return line.rise() > STEEP * line.span();
  }

  private static boolean risesWith(Line whole, Line half, double certainty) {
    return half.certainty() > certainty
        && half.rise() > LEAST_RISE
        && half.slope() > 0.4 * whole.slope();
  }
}
