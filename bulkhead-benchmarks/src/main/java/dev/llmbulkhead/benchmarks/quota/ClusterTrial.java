package dev.llmbulkhead.benchmarks.quota;

import com.netflix.concurrency.limits.limit.FixedLimit;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.simulator.server.QueueingServer;
import dev.llmbulkhead.simulator.server.QueueingServer.Work;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.IntStream;

/** A trace that overloads a cluster through all its phases, on simulated time. */
final class ClusterTrial {
  static final int CEILING = 500;
  private static final Duration TIMELY = Duration.ofSeconds(3);
  private static final double OVERLOAD = 1.5;

  private final Cluster cluster;
  private final Duration phase;
  private final List<Trace.Call> calls = new ArrayList<>();
  private final List<long[]> fixed = new ArrayList<>();
  private final long[] best;

  /** Loops the trace from a place that the seed picks, at a speed that overloads every phase. */
  ClusterTrial(Cluster cluster, Trace trace, Duration phase, long seed) {
    this.cluster = cluster;
    this.phase = phase;
    List<Trace.Call> played =
        trace.calls().stream().sorted(Comparator.comparingLong(Trace.Call::at)).toList();
    double speed = OVERLOAD * mostPerSecond(played) * played.getLast().at() / 1e9 / played.size();
    long at = 0;
    for (int i = new SplittableRandom(seed).nextInt(played.size());
        at < phase.toNanos() * cluster.sizes().size();
        i = (i + 1) % played.size()) {
      at += i == 0 ? 0 : (long) ((played.get(i).at() - played.get(i - 1).at()) / speed);
      calls.add(new Trace.Call(at, played.get(i).job()));
    }
    best = bestOfFixedLimits();
  }

  private double mostPerSecond(List<Trace.Call> played) {
    var time = new SimulatedTime();
    QueueingServer server = cluster.start().apply(time);
    server.resize(Collections.max(cluster.sizes()));
    int[] ended = {0};
    int count = Math.min(played.size(), 3_000);
    for (Trace.Call call : played.subList(0, count)) {
      server.submit(new Work(call.job().input(), call.job().output(), () -> {}, () -> ended[0]++));
    }
    while (ended[0] < 0.8 * count) {
      time.advance(Duration.ofMillis(100));
    }
    return ended[0] * 1e9 / time.nanoTime();
  }

  /** Tries limits a tenth apart, until every phase is well past its best. */
  private long[] bestOfFixedLimits() {
    long[] most = new long[cluster.sizes().size()];
    boolean promising = true;
    for (int limit = 2; promising && limit <= CEILING; limit += Math.max(1, limit / 10)) {
      var each = FixedLimit.of(limit);
      long[] timely = timely(time -> Doorman.of(each, Doorman.Signal.LATENCY, time));
      fixed.add(timely);
      Arrays.setAll(most, i -> Math.max(most[i], timely[i]));
      promising = IntStream.range(0, most.length).anyMatch(i -> timely[i] >= 0.8 * most[i]);
    }
    return most;
  }

  /** Returns the worst share of a bulkhead that is told only the ceiling. */
  double adaptive(boolean streamed) {
    return worstShare(
        time ->
            Doorman.of(
                LlmBulkhead.builder("local", CEILING)
                    .adaptiveConcurrency()
                    .timeSource(time)
                    .build(),
                streamed));
  }

  /** Returns the worst share of the best limit that never changes. */
  double bestFixed() {
    return fixed.stream().mapToDouble(this::worstShare).max().orElseThrow();
  }

  /** Returns the least of each phase's timely calls over those of the best limit for that phase. */
  double worstShare(Function<SimulatedTime, Doorman> newDoorman) {
    return worstShare(timely(newDoorman));
  }

  private double worstShare(long[] timely) {
    return IntStream.range(0, best.length)
        .mapToDouble(i -> (double) timely[i] / best[i])
        .min()
        .orElseThrow();
  }

  private long[] timely(Function<SimulatedTime, Doorman> newDoorman) {
    var time = new SimulatedTime();
    QueueingServer server = cluster.start().apply(time);
    Doorman doorman = newDoorman.apply(time);
    long[] timely = new long[cluster.sizes().size()];
    for (int i = 0; i < timely.length; i++) {
      double size = cluster.sizes().get(i);
      time.schedule(phase.multipliedBy(i), () -> server.resize(size));
    }
    for (Trace.Call call : calls.subList(0, calls.size() - 1)) {
      time.advance(Duration.ofNanos(call.at() - time.nanoTime()));
      doorman.offer(
          call.job(),
          work -> {
            Runnable first =
                () -> {
                  if (time.nanoTime() - call.at() <= TIMELY.toNanos()) {
                    timely[(int) (call.at() / phase.toNanos())]++;
                  }
                  work.onFirstToken().run();
                };
            server.submit(new Work(work.input(), work.output(), first, work.onEnd()));
          });
    }
    time.advance(TIMELY);
    return timely;
  }
}
