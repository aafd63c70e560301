package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.benchmarks.quota.HarmTrial.Result;
import dev.llmbulkhead.benchmarks.quota.HarmTrial.SetUp;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** Whether an application is worse off with a bulkhead when its provider behaves badly. */
public final class HarmMatrix implements Experiment {
  private static final List<Load> LOADS =
      List.of(new Load(1, 1), new Load(10, 1), new Load(10, 20), new Load(50, 1));

  private record Load(double perSecond, int together) {}

  @Override
  public String title() {
    return "The harm matrix";
  }

  @Override
  public String description() {
    return """
    A provider behaves badly for ten simulated minutes, while no real limit binds. Each cell is **the calls served
    through a bulkhead, as a share of those that a bare client serves**. Both retry twice, as the vendors' SDKs do, and
    nobody retries a refusal. The target is 97%, or 90% where random 429s state a wait. From a minute after the trouble,
    no call may be refused or wait more than a second; a cell says so if one did.

    The queues have 1,000 places and a timeout of 10 s. The quota is OpenAI's preset at three times the load, with no queue.
    In the last rows the provider serves every call, nobody retries, and a figure is the worse of streamed and not.
    """;
  }

  @Override
  public int order() {
    return 58;
  }

  @Override
  public Table run(Settings settings) {
    var headings =
        Stream.concat(
            Stream.of("The provider sends"), Stream.of(SetUp.values()).map(setUp -> setUp.heading));
    var table = new Table(headings.toArray(String[]::new));
    for (Trouble trouble : Trouble.all()) {
      addRow(
          table,
          trouble.name(),
          trouble.least(),
          settings,
          (load, seed) -> new HarmTrial(trouble, load.perSecond, load.together, 10, seed).run());
    }
    for (Slowness slowness : Slowness.ALL) {
      addRow(
          table,
          slowness.name() + ", with `adaptiveConcurrency()`",
          Slowness.LEAST_SERVED,
          settings,
          (load, seed) -> slowness.run(load.perSecond, load.together, seed));
    }
    return table.note(
        "Each figure is the worst of four loads, with two seeds: 1, 10 and 50 calls a second at"
            + " random moments, and 10 a second in bursts of 20.");
  }

  private static void addRow(
      Table table,
      String name,
      double least,
      Settings settings,
      BiFunction<Load, Integer, Map<SetUp, Result>> trial) {
    var worst = new EnumMap<SetUp, Result>(SetUp.class);
    for (int seed = 101; seed <= (settings.quick() ? 101 : 102); seed++) {
      for (Load load : LOADS) {
        trial
            .apply(load, seed)
            .forEach((setUp, result) -> worst.merge(setUp, result, Result::worst));
      }
    }
    table.row(
        Stream.concat(Stream.of(name), worst.values().stream().map(result -> cell(result, least)))
            .toArray());
  }

  private static String cell(Result result, double least) {
    return Table.percent(result.served(), 1)
        + (result.served() < least ? ": **missed**" : "")
        + (result.recovered() ? "" : ", **slow to recover**");
  }
}
