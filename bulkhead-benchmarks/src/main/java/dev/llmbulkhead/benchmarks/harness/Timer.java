package dev.llmbulkhead.benchmarks.harness;

import java.util.Map;

/** Times one benchmark. */
interface Timer {
  record Trial(String method, int threads, Map<String, String> params) {}

  /** The mean time of an operation with its error margin. */
  record Timing(double nanos, double error) {}

  Timing time(Trial trial);
}
