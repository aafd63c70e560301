package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.simulator.server.Balancer;
import dev.llmbulkhead.simulator.server.BatchingServer;
import dev.llmbulkhead.simulator.server.BatchingServer.Model;
import dev.llmbulkhead.simulator.server.QueueingServer;
import dev.llmbulkhead.simulator.server.SlotServer;
import java.util.List;
import java.util.function.Function;

/**
 * A self-hosted server whose capacity changes twice.
 *
 * @param sizes its capacity in each phase
 */
record Cluster(String name, Function<SimulatedTime, QueueingServer> start, List<Double> sizes) {
  static final List<Cluster> ALL =
      List.of(
          new Cluster(
              "Batching",
              time -> new BatchingServer(time, new Model(256, 160_000, 2_048, 15, 0.15, 0.03)),
              List.of(1.0, 0.5, 1.5)),
          new Cluster(
              "16 slots", time -> new SlotServer(time, 16, 0.05, 20), List.of(1.0, 2.0, 0.5)),
          new Cluster(
              "4 replicas",
              time ->
                  new Balancer(
                      4,
                      () -> new BatchingServer(time, new Model(24, 300_000, 2_048, 18, 0.2, 0.04))),
              List.of(1.0, 0.5, 1.5)),
          new Cluster(
              "Larger batching",
              time -> new BatchingServer(time, new Model(128, 500_000, 8_192, 10, 0.08, 0.015)),
              List.of(1.0, 1.6, 0.6)),
          new Cluster("6 slots", time -> new SlotServer(time, 6, 0.03, 12), List.of(1.0, 0.5, 2.0)),
          new Cluster(
              "3×20 slots",
              time -> new Balancer(3, () -> new SlotServer(time, 20, 0.06, 25)),
              List.of(1.0, 2.0, 0.67)));
}
