package dev.llmbulkhead.benchmarks.harness;

import java.util.Map;

/**
 * One piece of work in a {@link Comparison}.
 *
 * @param ours the name of our {@code @Benchmark}
 * @param theirs the name of the one in which peers do the same
 * @param threads how many platform threads run each
 * @param params the values of {@code @Param} fields, for both
 */
public record Row(
    String work, String ours, String theirs, int threads, Map<String, String> params) {
  /** Makes a row for one thread. */
  public Row(String work, String ours, String theirs) {
    this(work, ours, theirs, 1, Map.of());
  }
}
