package dev.llmbulkhead.benchmarks.harness;

import java.util.List;

/**
 * A topic timed by JMH. The class holds the {@code @Benchmark} methods that its rows name. The
 * harness sets the mode (average time), the unit, the threads and the iterations.
 */
public non-sealed interface Comparison extends Topic {
  /** Returns what to compare. A benchmark that several rows share is run once. */
  List<Row> rows();
}
