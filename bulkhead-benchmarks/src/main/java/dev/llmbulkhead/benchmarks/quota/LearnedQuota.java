package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.benchmarks.quota.Simulation.Twist;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The bulkhead has to find out from replies how much is open to it. */
public final class LearnedQuota implements Experiment {
  @Override
  public String title() {
    return "Learning a quota";
  }

  @Override
  public String description() {
    return """
    The same load goes through a bulkhead that is told nothing, which Bucket4j cannot do. Gemini and Bedrock send no
    rate-limit headers, so there it learns from 429s alone. Limits change unannounced. The second client sends half the
    quota, and only the rest counts as ours. Cells are **429s / quota used**, without the first minute.
    """;
  }

  @Override
  public int order() {
    return 20;
  }

  @Override
  public Table run(Settings settings) {
    var table = new Table("Limit", "Steady", "Limit doubles", "Limit halves", "A second client");
    Account.ALL.parallelStream()
        .map(
            account ->
                List.<Object>of(
                    account.name(),
                    learn(account, Twist.NONE, settings),
                    learn(account, Twist.RAISED, settings),
                    learn(account, Twist.LOWERED, settings),
                    learn(account, Twist.SHARED, settings)))
        .forEachOrdered(cells -> table.row(cells.toArray()));
    Outcome noisy =
        worst(Account.ALL.parallelStream().map(each -> learn(each, Twist.NOISY, settings)));
    Outcome odd =
        worst(
            IntStream.rangeClosed(101, settings.quick() ? 101 : 103)
                .boxed()
                .flatMap(seed -> OddLimit.ALL.stream().map(limit -> limit.run(20, seed))));
    return table
        .note(
            """
            With 1%% of random 429s on top, which are not counted, the worst figures are %s. On %d limits of other
            shapes, such as tiny bursts, bare 503s, gateways' headers and calls at once, they are %s.
            """
                .formatted(noisy, OddLimit.ALL.size(), odd))
        .note(Runs.method(settings));
  }

  private static Outcome learn(Account account, Twist twist, Settings settings) {
    return new Runs(account, twist, true, settings).bulkhead(BulkheadClient.waiting(account));
  }

  private static Outcome worst(Stream<Outcome> outcomes) {
    return outcomes.reduce(Outcome::worst).orElseThrow();
  }
}
