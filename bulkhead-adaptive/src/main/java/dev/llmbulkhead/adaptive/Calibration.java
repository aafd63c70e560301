package dev.llmbulkhead.adaptive;

import dev.llmbulkhead.estimate.AdaptiveEstimator.Correction;
import dev.llmbulkhead.spi.AdaptiveProvider.Settings;
import java.util.Arrays;

/**
 * One model's factor: real input over estimated input.
 *
 * <p>A hosted tool can make one call a thousand times its estimate, which would ruin any mean. So
 * the factor starts as the median of the first samples, and then follows a moving average whose
 * steps are bounded.
 */
final class Calibration {
  private static final int FIRST_SAMPLES = 5;

  /** A sample pulls no harder than one that is this far from the factor. */
  private static final double FURTHEST_PULL = 0.25;

  /** Holds whatever the smoothing, with room left for rounding below a tenth. */
  private static final double LONGEST_STEP = 0.09;

  private final Settings settings;
  private final double[] first = new double[FIRST_SAMPLES];
  private long samples;
  private double factor = 1;
  private volatile double applied = 1;

  Calibration(Settings settings) {
    this.settings = settings;
  }

  /** Returns what estimates are multiplied by. */
  double applied() {
    return applied;
  }

  synchronized void add(double ratio) {
    // A factor far outside the applied range would only take longer to come back.
    double bounded = Math.clamp(ratio, settings.minCorrection() / 2, settings.maxCorrection() * 2);
    if (samples < FIRST_SAMPLES) {
      first[(int) samples] = bounded;
      // One wild sample has no others to be outvoted by.
      factor = samples == 0 && bounded != ratio ? stepTowards(bounded) : median((int) samples + 1);
    } else {
      factor = stepTowards(bounded);
    }
    if (++samples >= settings.minSamples()) {
      applied = Math.clamp(factor, settings.minCorrection(), settings.maxCorrection());
    }
  }

  private double stepTowards(double ratio) {
    double pull = Math.clamp(ratio / factor - 1, -FURTHEST_PULL, FURTHEST_PULL);
    return factor * (1 + Math.clamp(settings.smoothing() * pull, -LONGEST_STEP, LONGEST_STEP));
  }

  /**
   * Of two middle values, takes the one that corrects less: their mean could be half an outlier.
   */
  private double median(int count) {
    Arrays.sort(first, 0, count);
    double low = first[(count - 1) / 2];
    double high = first[count / 2];
    return Math.abs(Math.log(low)) <= Math.abs(Math.log(high)) ? low : high;
  }

  synchronized Correction describe(String model) {
    return new Correction(model, samples, factor, applied);
  }
}
