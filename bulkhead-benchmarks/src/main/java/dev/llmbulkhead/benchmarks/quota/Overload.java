package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiFunction;

/** Counts what gets through and what bounces under overload, and draws the README's chart. */
public final class Overload implements Experiment {
  private static final int MINUTES = 10;

  /** What one client got, summed over all accounts and mixes. */
  record Totals(String client, long served, long throttled) {}

  @Override
  public String title() {
    return "Under overload";
  }

  @Override
  public String description() {
    return """
    ![Calls served and 429s under overload](overload.svg)

    The sum of ten minutes at three times the quota, over the limits and loads of
    [the next section](#staying-inside-a-configured-quota). A client that lets the provider refuse gets more small calls
    through, at the cost of large ones.
    """;
  }

  @Override
  public int order() {
    return 11;
  }

  @Override
  public Table run(Settings settings) throws IOException {
    List<Totals> results =
        List.of(
            measure(
                "llm-bulkhead",
                (link, account) ->
                    new BulkheadClient(
                        link,
                        account,
                        BulkheadClient.waiting(account)
                            .quota(account.quota())
                            .timeSource(link.time()))),
            measure("Tuned Bucket4j", Bucket4jGate::client),
            measure(
                "Retry alone", (link, _) -> new RetryingClient(link, RetryingClient.SDK_RETRIES)));
    if (settings.publishes()) {
      Files.writeString(settings.docs().resolve("overload.svg"), OverloadChart.svg(results));
    }
    var table = new Table("Client", "Calls served", "429s");
    results.forEach(totals -> table.row(totals.client(), totals.served(), totals.throttled()));
    return table;
  }

  private static Totals measure(String name, BiFunction<Link, Account, Client> newClient) {
    long served = 0;
    long throttled = 0;
    for (Account account : Account.ALL) {
      for (Mix mix : Mix.values()) {
        var random = new SplittableRandom(1);
        var time = new SimulatedTime();
        var link =
            new SimulatedLink(
                time, account.judge().time(time).build(), account.scarce(), random.split());
        double gap = Account.MINUTE.toNanos() / (3 * account.callsPerMinute(mix));
        link.load(newClient.apply(link, account), mix, gap, random.split());
        time.advance(Account.MINUTE.multipliedBy(MINUTES));
        served += link.sent - link.refused;
        throttled += link.refused;
      }
    }
    return new Totals(name, served, throttled);
  }
}
