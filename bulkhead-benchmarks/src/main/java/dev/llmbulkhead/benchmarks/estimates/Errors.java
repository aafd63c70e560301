package dev.llmbulkhead.benchmarks.estimates;

import dev.llmbulkhead.benchmarks.harness.Table;
import java.util.stream.DoubleStream;

/** The errors of some estimates, each as a share of the true count. */
final class Errors {
  private final double[] sorted;

  Errors(DoubleStream errors) {
    sorted = errors.sorted().toArray();
  }

  static double of(long estimate, long truth) {
    return Math.abs((double) estimate / truth - 1);
  }

  double percentile(int at) {
    return sorted.length == 0 ? Double.NaN : sorted[sorted.length * at / 100];
  }

  /** Spells the median and a higher percentile. */
  String medianAnd(int higher) {
    return Table.percent(percentile(50), 1) + " / " + Table.percent(percentile(higher), 0);
  }
}
