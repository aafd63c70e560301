package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;

/** The bulkhead has to find out from replies how much is open to it. */
public final class LearnedQuota implements Experiment {
  static final Outcome TARGET = new Outcome(0.01, 0.9);

  @Override
  public String title() {
    return "Learning a quota, and sharing it";
  }

  @Override
  public String description() {
    return """
    The load and the peers of the section before, counted after the first minute. The bulkhead is told nothing, or
    the whole quota while a second client sends half of it, unannounced and at random moments. What is available is
    the quota less what the judge accepted from the second client. The target is at most 1% and at least 90%.

    Gemini and Bedrock send no rate-limit headers, so there the bulkhead learns from 429s alone. Resilience4j +
    Bucket4j cannot learn, and is always told the whole quota.
    """;
  }

  @Override
  public int order() {
    return 61;
  }

  @Override
  public Table run(Settings settings) {
    var table =
        new Table(
            "Limit",
            "**Told nothing**",
            "**Told nothing, shared**",
            "**Told the quota, shared**",
            "Retry alone, shared",
            "Resilience4j + Bucket4j, shared");
    for (Account account : Account.ALL) {
      var alone = new Runs(account, false, true, settings);
      var shared = new Runs(account, true, true, settings);
      table.row(
          account.name(),
          alone.bulkhead(BulkheadClient.waiting(account)).against(TARGET),
          shared.bulkhead(BulkheadClient.waiting(account)).against(TARGET),
          shared.bulkhead(BulkheadClient.waiting(account).quota(account.quota())).against(TARGET),
          shared.retrying(),
          shared.bucket4j());
    }
    table.note(
        """
        Requests that are checked each second or ten leave no room for a cushion, and no header shows them. The second
        client's random clumps then cause 429s at any pace, so fewer 429s can be had only for less use.
        Learning from 429s alone costs one every minute or two, so it cannot keep to 1% below about 100 calls a minute.
        """);
    return table.note(Runs.method(settings));
  }
}
