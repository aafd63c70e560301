package dev.llmbulkhead.benchmarks.harness;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** One piece of work in a {@link Comparison}: our benchmark, and the peers that do the same. */
public final class Row {
  record Peer(String name, String method, @Nullable Target target) {}

  final String work;
  final String method;
  final Map<String, String> params = new TreeMap<>();
  final List<Peer> peers = new ArrayList<>();
  List<Integer> threads = List.of(1);

  private Row(String work, String method) {
    this.work = work;
    this.method = method;
  }

  /** Starts a row that reads {@code work}, for the {@code @Benchmark} named {@code method}. */
  public static Row of(String work, String method) {
    return new Row(work, method);
  }

  /** Runs the row once for each of these counts of platform threads. The default is 1. */
  public Row threads(int... counts) {
    threads = Arrays.stream(counts).boxed().toList();
    return this;
  }

  /** Sets a {@code @Param} field, for us and the peers. Each must end up with one value. */
  public Row param(String name, Object value) {
    params.put(name, value.toString());
    return this;
  }

  /** Adds a peer that is shown for scale, with no target. */
  public Row against(String peer, String method) {
    peers.add(new Peer(peer, method, null));
    return this;
  }

  /** Adds a peer, and the target against it. */
  public Row against(String peer, String method, Target target) {
    peers.add(new Peer(peer, method, target));
    return this;
  }
}
