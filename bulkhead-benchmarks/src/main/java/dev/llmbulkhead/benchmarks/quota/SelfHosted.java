package dev.llmbulkhead.benchmarks.quota;

import com.netflix.concurrency.limits.Limit;
import com.netflix.concurrency.limits.limit.AIMDLimit;
import com.netflix.concurrency.limits.limit.Gradient2Limit;
import com.netflix.concurrency.limits.limit.VegasLimit;
import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.benchmarks.quota.Doorman.Signal;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** How well {@code adaptiveConcurrency()} finds the capacity of servers that only queue. */
public final class SelfHosted implements Experiment {
  private static final long SEED = 101;
  private static final int FIRST_LIMIT = 20;

  /** One way to set up a peer. */
  private record Peer(Supplier<Limit> limit, Signal signal) {}

  /** Each limiter's worst phase on one trace. */
  private record Run(
      Cluster cluster,
      boolean streamed,
      double ours,
      double gradient,
      double vegas,
      double aimd,
      double fixed) {
    boolean isLost() {
      return DoubleStream.of(gradient, vegas, aimd, fixed).anyMatch(other -> other > ours);
    }
  }

  @Override
  public String title() {
    return "Self-hosted servers";
  }

  @Override
  public String description() {
    return """
    A simulated server's capacity changes twice, ten minutes apart, while a trace offers 1.5 times its highest. Limiters know only a
    ceiling of 500, and refuse the excess. A figure is **the calls with a first token within 3 s in the worst phase, as a percentage of
    the best fixed limit's for that phase**, from the worst to the best of three traces. Netflix's limits get the best of 3 to 12
    settings for each run. Ours was tuned on these servers and the traces' other halves.
    """;
  }

  @Override
  public int order() {
    return 50;
  }

  @Override
  public Table run(Settings settings) throws IOException {
    var table = new Table("Server", "**Ours**", "Gradient2", "Vegas", "AIMD", "One fixed limit");
    Duration phase = Duration.ofMinutes(settings.quick() ? 3 : 10);
    List<Trace> traces = Trace.given(settings).stream().map(trace -> trace.half(1)).toList();
    List<Run> all =
        Cluster.ALL.stream()
            .flatMap(cluster -> traces.stream().map(trace -> Map.entry(cluster, trace)))
            .toList()
            .parallelStream()
            .flatMap(pair -> runs(pair.getKey(), pair.getValue(), phase))
            .toList();
    for (boolean streamed : new boolean[] {true, false}) {
      List<Run> ofKind = all.stream().filter(run -> run.streamed == streamed).toList();
      for (Cluster cluster : Cluster.ALL) {
        List<Run> runs = ofKind.stream().filter(run -> run.cluster.equals(cluster)).toList();
        table.row(
            cluster.name() + (streamed ? "" : ", unstreamed"),
            range(runs, Run::ours),
            range(runs, Run::gradient),
            range(runs, Run::vegas),
            range(runs, Run::aimd),
            range(runs, Run::fixed));
      }
      table.note(
          "%s, ours reaches 90%% in %d of %d runs, and another does better in %d."
              .formatted(
                  streamed ? "Streamed" : "Unstreamed",
                  ofKind.stream().filter(run -> run.ours >= 0.9).count(),
                  ofKind.size(),
                  ofKind.stream().filter(Run::isLost).count()));
    }
    return table;
  }

  private static Stream<Run> runs(Cluster cluster, Trace trace, Duration phase) {
    var trial = new ClusterTrial(cluster, trace, phase, SEED);
    return Stream.of(true, false)
        .map(
            streamed ->
                new Run(
                    cluster,
                    streamed,
                    trial.adaptive(streamed),
                    best(trial, fed(gradients(), streamed)),
                    best(trial, fed(vegases(), streamed)),
                    best(trial, aimds(streamed)),
                    trial.bestFixed()));
  }

  private static String range(List<Run> runs, ToDoubleFunction<Run> share) {
    var shares = runs.stream().mapToDouble(share).summaryStatistics();
    return Math.round(100 * shares.getMin()) + "–" + Math.round(100 * shares.getMax());
  }

  private static double best(ClusterTrial trial, List<Peer> peers) {
    return peers.stream()
        .mapToDouble(
            peer -> trial.worstShare(time -> Doorman.of(peer.limit.get(), peer.signal, time)))
        .max()
        .orElseThrow();
  }

  /**
   * Streams give a peer the time to the first token, and other calls what can be had at the end.
   */
  private static List<Peer> fed(List<Supplier<Limit>> limits, boolean streamed) {
    List<Signal> signals =
        streamed ? List.of(Signal.FIRST_TOKEN) : List.of(Signal.LATENCY, Signal.LATENCY_PER_TOKEN);
    return signals.stream()
        .flatMap(signal -> limits.stream().map(limit -> new Peer(limit, signal)))
        .toList();
  }

  private static List<Supplier<Limit>> gradients() {
    List<Supplier<Limit>> all = new ArrayList<>();
    for (double tolerance : new double[] {1, 1.5}) {
      for (int queue : new int[] {1, 2, 4}) {
        all.add(
            () ->
                Gradient2Limit.newBuilder()
                    .initialLimit(FIRST_LIMIT)
                    .minLimit(2)
                    .maxConcurrency(ClusterTrial.CEILING)
                    .rttTolerance(tolerance)
                    .queueSize(queue)
                    .build());
      }
    }
    return all;
  }

  private static List<Supplier<Limit>> vegases() {
    return Stream.of(3, 10, 30)
        .<Supplier<Limit>>map(
            alpha ->
                () ->
                    VegasLimit.newBuilder()
                        .initialLimit(FIRST_LIMIT)
                        .maxConcurrency(ClusterTrial.CEILING)
                        .alpha(alpha)
                        .beta(2 * alpha)
                        .build())
        .toList();
  }

  private static List<Peer> aimds(boolean streamed) {
    return streamed
        ? aimds(Signal.FIRST_TOKEN, 1_000, 2_000, 3_000)
        : Stream.concat(
                aimds(Signal.LATENCY, 4_000, 12_000, 30_000).stream(),
                aimds(Signal.LATENCY_PER_TOKEN, 50, 150, 450).stream())
            .toList();
  }

  private static List<Peer> aimds(Signal signal, int... timeoutsInMillis) {
    List<Peer> all = new ArrayList<>();
    for (int timeout : timeoutsInMillis) {
      for (double backOff : new double[] {0.9, 0.98}) {
        all.add(
            new Peer(
                () ->
                    AIMDLimit.newBuilder()
                        .initialLimit(FIRST_LIMIT)
                        .minLimit(2)
                        .maxLimit(ClusterTrial.CEILING)
                        .backoffRatio(backOff)
                        .timeout(timeout, TimeUnit.MILLISECONDS)
                        .build(),
                signal));
      }
    }
    return all;
  }
}
