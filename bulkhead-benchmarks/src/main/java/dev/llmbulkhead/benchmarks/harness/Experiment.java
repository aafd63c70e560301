package dev.llmbulkhead.benchmarks.harness;

/** A topic that runs a load of its own making, in the harness's JVM. */
public non-sealed interface Experiment extends Topic {
  /** Runs the experiment, in a shorter form if {@link Settings#quick}, and returns its results. */
  Table run(Settings settings) throws Exception;
}
