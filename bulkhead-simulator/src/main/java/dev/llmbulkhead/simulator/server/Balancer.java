package dev.llmbulkhead.simulator.server;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Replicas that take calls in turn, each into a queue of its own, however busy they are. */
public final class Balancer implements QueueingServer {
  private final int replicas;
  private final Supplier<QueueingServer> newReplica;
  private final List<QueueingServer> serving = new ArrayList<>();
  private int turn;

  /** Starts this many replicas. */
  public Balancer(int replicas, Supplier<QueueingServer> newReplica) {
    this.replicas = replicas;
    this.newReplica = newReplica;
    resize(1);
  }

  @Override
  public void submit(Work work) {
    turn = (turn + 1) % serving.size();
    serving.get(turn).submit(work);
  }

  /** A replica that is taken out finishes the calls that it has. */
  @Override
  public void resize(double factor) {
    long wanted = Math.max(1, Math.round(factor * replicas));
    while (serving.size() > wanted) {
      serving.removeLast();
    }
    while (serving.size() < wanted) {
      serving.add(newReplica.get());
    }
  }
}
