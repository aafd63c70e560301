import org.jspecify.annotations.NullMarked;

/** JMH comparisons with the peers, and load experiments. JMH runs them on the class path. */
@NullMarked
module dev.llmbulkhead.benchmarks {
  requires static org.jspecify;
  requires dev.llmbulkhead;
  requires dev.llmbulkhead.dedup;
  requires dev.llmbulkhead.httpclient;
  requires dev.llmbulkhead.redis;
  requires dev.llmbulkhead.simulator;
  requires dev.llmbulkhead.wire;
  requires java.management;
  requires java.net.http;
  requires jmh.core;

  // The peers.
  requires com.github.benmanes.caffeine;
  requires concurrency.limits.core;
  requires dev.failsafe.core;
  requires io.github.bucket4j.core;
  requires io.github.resilience4j.bulkhead;
  requires io.github.resilience4j.core;
  requires jtokkit;
  requires redisson;
  requires tools.jackson.databind;
}
