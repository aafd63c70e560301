package dev.llmbulkhead.core.upstream.capacity;

import dev.llmbulkhead.core.rate.Nanos;
import java.util.List;

/**
 * The straight line that best gives some calls' delays from the calls in flight when each was sent.
 * Times are in seconds. A figure that the calls do not settle is NaN, and so passes no test.
 *
 * @param slope the delay that one more call in flight adds
 * @param rise how far the line rises from the first call to the last
 * @param span the time between their sends
 * @param scatter the typical distance of a delay from the line, as a share of the line's top
 * @param certainty the standard errors by which the correlation is above none
 * @param certaintyBesideTime the same, once all that grows steadily with time is taken out
 */
record Line(
    double slope,
    double rise,
    double span,
    double scatter,
    double certainty,
    double certaintyBesideTime) {
  private static final int CALLS = 0;
  private static final int DELAY = 1;
  private static final int TIME = 2;

  /** Fits it by weighted least squares to calls in the order of their sending. */
  static Line through(List<Timing> calls, TokenTimes times) {
    Timing first = calls.getFirst();
    double total = 0;
    double[] mean = new double[3];
    double[][] moment = new double[3][3];
    for (Timing call : calls) {
      double weight = times.weight(call);
      double[] off = {
        call.inFlight() - mean[CALLS],
        times.delay(call) - mean[DELAY],
        secondsBetween(first, call) - mean[TIME]
      };
      total += weight;
      for (int i = 0; i < off.length; i++) {
        mean[i] += off[i] * weight / total;
        for (int j = 0; j < off.length; j++) {
          moment[i][j] += off[i] * off[j] * weight * (1 - weight / total);
        }
      }
    }
    double slope = moment[CALLS][DELAY] / moment[CALLS][CALLS];
    double rise = slope * (calls.getLast().inFlight() - first.inFlight());
    double left = Math.max(0, moment[DELAY][DELAY] - slope * moment[CALLS][DELAY]);
    double both = correlation(moment, CALLS, DELAY);
    double callsByTime = correlation(moment, CALLS, TIME);
    double delayByTime = correlation(moment, DELAY, TIME);
    double partial =
        (both - callsByTime * delayByTime)
            / Math.sqrt((1 - callsByTime * callsByTime) * (1 - delayByTime * delayByTime));
    return new Line(
        slope,
        rise,
        secondsBetween(first, calls.getLast()),
        Math.sqrt(left / total) / Math.abs(mean[DELAY] + rise / 2),
        fisher(both, calls.size()),
        fisher(partial, calls.size()));
  }

  private static double secondsBetween(Timing first, Timing later) {
    return (double) (later.sentAt() - first.sentAt()) / Nanos.SECOND;
  }

  private static double correlation(double[][] moment, int one, int other) {
    return moment[one][other] / Math.sqrt(moment[one][one] * moment[other][other]);
  }

  private static double fisher(double correlation, int calls) {
    double below1 = Math.min(correlation, 0.9999);
    return Math.log((1 + below1) / (1 - below1)) / 2 * Math.sqrt(calls - 3);
  }
}
