package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.benchmarks.harness.Table.percent;
import static java.util.stream.Collectors.joining;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What callers get on real traffic: answers, waits and 429s. */
public final class TracedQuota implements Experiment {
  private static final double[] LOADS = {0.6, 0.9, 1.2};

  /** The columns, in their order. */
  private enum Way {
    TOLD(BulkheadBalancer::splitting),
    UNTOLD(BulkheadBalancer::learning),
    BUCKET4J(Bucket4jGate::balancer),
    RETRY(RetryingBalancer::new);

    @SuppressWarnings("ImmutableEnumChecker") // Each is a plain method reference.
    final Function<Fleet, Fleet.Balancer> balancer;

    Way(Function<Fleet, Fleet.Balancer> balancer) {
      this.balancer = balancer;
    }
  }

  private record Run(String trace, Account limit, double load, Way way, Fleet fleet) {}

  @Override
  public String title() {
    return "On production traces";
  }

  @Override
  public String description() {
    return """
    The first halves of Azure's 2023 chat and code traces (Azure/AzurePublicDataset, CC-BY 4.0; Patel et al.,
    "Splitwise", ISCA 2024) and of Mooncake's conversations (kvcache-ai/Mooncake, Apache-2.0; Qin et al., FAST 2025) go to
    each of nine limits, with no prompt cache. Load is a trace's mean demand over the quota. A call may wait a minute and
    has three attempts; its output cap is the next power of two from 256.

    Cells are **calls served / their mean wait / 429s**, averaged over the runs of the row. A client that gives up sooner
    shows a shorter wait, and one that drops large calls serves more calls.
    """;
  }

  @Override
  public int order() {
    return 10;
  }

  @Override
  public Table run(Settings settings) throws IOException {
    List<Trace> traces = Trace.given(settings).stream().map(Trace::uncached).toList();
    List<Run> runs =
        Account.ALL.parallelStream().flatMap(limit -> play(traces, limit, settings)).toList();
    var table =
        new Table(
            "Runs", "**Told the quota**", "**Told nothing**", "Tuned Bucket4j", "Retry alone");
    for (double load : LOADS) {
      row(table, "Load " + percent(load, 0), runs, run -> run.load == load);
    }
    for (Trace trace : traces) {
      row(table, trace.name(), runs, run -> run.trace.equals(trace.name()));
    }
    for (Account limit : Account.ALL) {
      row(table, limit.name(), runs, run -> run.limit.equals(limit));
    }
    return summarise(table, runs);
  }

  private static Stream<Run> play(List<Trace> traces, Account limit, Settings settings) {
    List<Run> runs = new ArrayList<>();
    for (Trace whole : traces) {
      Trace trace = settings.quick() ? whole.half(0) : whole;
      for (double load : LOADS) {
        List<Account> account = Deployments.accounts(trace, limit, load, 1);
        for (Way way : Way.values()) {
          var fleet = new Fleet(account, Account.MINUTE, settings.quick() ? 1 : 101);
          runs.add(new Run(trace.name(), limit, load, way, fleet.play(trace, way.balancer)));
        }
      }
    }
    return runs.stream();
  }

  private static void row(Table table, String name, List<Run> all, Predicate<Run> wanted) {
    List<Run> runs = all.stream().filter(wanted).toList();
    Stream<String> cells =
        Stream.of(Way.values()).map(way -> of(way, runs).servedWaitAndThrottled());
    table.row(Stream.concat(Stream.of(name), cells).toArray());
  }

  private static Table summarise(Table table, List<Run> runs) {
    Fleets told = of(Way.TOLD, runs);
    Fleets bucket4j = of(Way.BUCKET4J, runs);
    Fleets retry = of(Way.RETRY, runs);
    return table
        .note(
            """
            In the columns' order, the share of prompt tokens served is %s; the 99th percentile of the wait averages %s.
            On buckets we wait a little longer than Bucket4j, since our presets keep a tenth free: half of that draws 429s on
            small quotas.
            """
                .formatted(
                    byWay(runs, all -> percent(all.mean(Fleet::servedInput), 1)),
                    byWay(runs, all -> Table.seconds(all.mean(Fleet::p99Wait)))))
        .headline(
            "Production traces at 60% to 120% of a simulated quota: served / mean wait / 429s",
            told.servedWaitAndThrottled(),
            "Tuned Bucket4j: %s. Retry alone: %s"
                .formatted(bucket4j.servedWaitAndThrottled(), retry.servedWaitAndThrottled()))
        .headline(
            "The same, quota unknown",
            of(Way.UNTOLD, runs).servedWaitAndThrottled(),
            "Bucket4j must be told");
  }

  private static String byWay(List<Run> runs, Function<Fleets, String> figure) {
    return Stream.of(Way.values()).map(way -> figure.apply(of(way, runs))).collect(joining(", "));
  }

  private static Fleets of(Way way, List<Run> runs) {
    return new Fleets(runs.stream().filter(run -> run.way == way).map(Run::fleet).toList());
  }
}
