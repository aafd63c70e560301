package dev.llmbulkhead.benchmarks.harness;

/**
 * One section of {@code docs/performance.md}.
 *
 * <p>Any public top-level class in this module that implements {@link Comparison} or {@link
 * Experiment} is found and run; there is no list to add it to. Its simple name is the topic's name,
 * which {@code -Dbench=REGEX} matches.
 */
public sealed interface Topic permits Comparison, Experiment {
  /** Returns the section's heading. */
  String title();

  /** Returns Markdown that says what is measured, and how each peer is set up. */
  String description();

  /** Returns the section's place on the page: what users feel comes first, and ties go by name. */
  default int order() {
    return 50;
  }
}
