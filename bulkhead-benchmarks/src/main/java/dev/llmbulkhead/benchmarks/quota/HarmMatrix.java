package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.benchmarks.quota.HarmTrial.Result;
import dev.llmbulkhead.benchmarks.quota.HarmTrial.SetUp;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Whether an application is worse off with a bulkhead when its provider behaves badly. */
public final class HarmMatrix implements Experiment {
  private static final List<Load> LOADS =
      List.of(new Load(1, 1), new Load(10, 1), new Load(10, 20), new Load(50, 1));

  private record Load(double perSecond, int together) {}

  private interface Case {
    Map<SetUp, Result> run(Load load, int seed);
  }

  @Override
  public String title() {
    return "The harm matrix";
  }

  @Override
  public String description() {
    return """
    A provider behaves badly for ten minutes, while no real limit binds. Cells are **the calls served through a bulkhead,
    as a share of a bare client's**. Both retry twice, and nobody retries a refusal. Queues have 1,000 places and a timeout
    of 10 s; the quota is three times the load. A cell says so if calls were still held up a minute after the trouble.
    """;
  }

  @Override
  public int order() {
    return 25;
  }

  @Override
  public Table run(Settings settings) {
    var headings =
        Stream.concat(
            Stream.of("The provider sends"), Stream.of(SetUp.values()).map(setUp -> setUp.heading));
    var table = new Table(headings.toArray(String[]::new));
    for (var kind :
        List.of(
            Map.entry(
                "0.2% to 20% 429s or 503s, with or without a stated wait", Trouble.randomErrors()),
            Map.entry("Outages of 3 to 40 s", Trouble.outages()),
            Map.entry("Absurd headers, waits and usage", Trouble.nonsense()),
            Map.entry("5% 429s, while credentials keep changing", Trouble.newCredentials()))) {
      addRow(table, kind.getKey(), kind.getValue().stream().map(HarmMatrix::of).toList(), settings);
    }
    addRow(
        table,
        "Slow first tokens, to `adaptiveConcurrency()` with no retries",
        Slowness.ALL.stream().map(HarmMatrix::of).toList(),
        settings);
    return table.note(
        "Each cell is the worst of its cases, at 1, 10 and 50 calls a second and in bursts of 20,"
            + " with two seeds.");
  }

  private static Case of(Trouble trouble) {
    return (load, seed) -> new HarmTrial(trouble, load.perSecond, load.together, 10, seed).run();
  }

  private static Case of(Slowness slowness) {
    return (load, seed) -> slowness.run(load.perSecond, load.together, seed);
  }

  private static void addRow(Table table, String kind, List<Case> cases, Settings settings) {
    var worst = new EnumMap<SetUp, Result>(SetUp.class);
    List<Load> loads = settings.quick() ? LOADS.subList(0, 2) : LOADS;
    List<Integer> seeds = settings.quick() ? List.of(101) : List.of(101, 102);
    cases.parallelStream()
        .flatMap(
            each ->
                seeds.stream().flatMap(seed -> loads.stream().map(load -> each.run(load, seed))))
        .toList()
        .forEach(run -> run.forEach((setUp, result) -> worst.merge(setUp, result, Result::worst)));
    String name = "%s (%d cases)".formatted(kind, cases.size());
    table.row(
        Stream.concat(Stream.of(name), worst.values().stream().map(HarmMatrix::cell)).toArray());
  }

  private static String cell(Result result) {
    return Table.percent(result.served(), 1) + (result.recovered() ? "" : ", slow to recover");
  }
}
