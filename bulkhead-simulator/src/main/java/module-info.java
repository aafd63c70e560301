import org.jspecify.annotations.NullMarked;

/** A simulated provider and clock, for the demo, benchmarks and tests. It is not published. */
@NullMarked
module dev.llmbulkhead.simulator {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead.test;
  requires tools.jackson.databind;

  exports dev.llmbulkhead.simulator;
  exports dev.llmbulkhead.simulator.quota;
  exports dev.llmbulkhead.simulator.server;

  provides java.util.spi.ToolProvider with
      dev.llmbulkhead.simulator.ProviderTool;
}
