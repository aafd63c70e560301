package dev.llmbulkhead.estimators.learn;

import java.util.Arrays;
import java.util.OptionalDouble;

/**
 * Figures of one sort that calls have shown, by digest.
 *
 * <p>A tenant goes by the median of its own last few. Until it has enough, it goes by the median of
 * the tenants' figures and the first guess, once two tenants have one. So no single tenant moves
 * another's estimate beyond what a third has seen.
 */
final class Figures {
  @SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
  private record Samples(double[] latest, double median) {}

  private final Recent<Witnesses<Samples>> byKey;
  private final int needed;
  private final int kept;

  /** Makes figures that hold from {@code needed} samples on, and rest on the last {@code kept}. */
  Figures(int capacity, int needed, int kept) {
    this.byKey = new Recent<>(capacity);
    this.needed = needed;
    this.kept = kept;
  }

  OptionalDouble get(long key, long tenant, double guess) {
    Witnesses<Samples> witnesses = byKey.get(key);
    if (witnesses == null) {
      return OptionalDouble.empty();
    }
    Samples own = witnesses.of(tenant);
    if (own != null && own.latest.length >= needed) {
      return OptionalDouble.of(own.median);
    }
    double[] says = new double[witnesses.all().size() + 1];
    int samples = 0;
    says[0] = guess;
    for (int i = 1; i < says.length; i++) {
      Samples seen = witnesses.all().get(i - 1).saw();
      says[i] = seen.median;
      samples += seen.latest.length;
    }
    return says.length > 2 && samples >= needed
        ? OptionalDouble.of(median(says, guess))
        : OptionalDouble.empty();
  }

  void add(long key, long tenant, double guess, double sample) {
    byKey.update(
        key,
        witnesses -> {
          Samples before = witnesses == null ? null : witnesses.of(tenant);
          double[] earlier = before == null ? new double[0] : before.latest;
          int from = Math.max(0, earlier.length + 1 - kept);
          double[] latest = Arrays.copyOfRange(earlier, from, earlier.length + 1);
          latest[latest.length - 1] = sample;
          return Witnesses.with(
              witnesses, tenant, new Samples(latest, median(latest.clone(), guess)));
        });
  }

  /** Of two middle values takes what is nearest the guess: their mean could be half an outlier. */
  private static double median(double[] values, double guess) {
    Arrays.sort(values);
    return Math.clamp(guess, values[(values.length - 1) / 2], values[values.length / 2]);
  }
}
