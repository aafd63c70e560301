package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.Table;

/**
 * How a client fared.
 *
 * @param throttled the share of its sent calls that got a 429
 * @param used the share that it used of what was available to it
 */
record Outcome(double throttled, double used) {
  Outcome worst(Outcome other) {
    return new Outcome(Math.max(throttled, other.throttled), Math.min(used, other.used));
  }

  @Override
  public String toString() {
    return Table.percent(throttled, 2) + " / " + Table.percent(used, 1);
  }
}
