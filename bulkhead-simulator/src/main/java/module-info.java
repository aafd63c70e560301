import org.jspecify.annotations.NullMarked;

/** A simulated provider and clock, for the demo, benchmarks and tests. It is not published. */
@NullMarked
module dev.llmbulkhead.simulator {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead;

  exports dev.llmbulkhead.simulator;
}
