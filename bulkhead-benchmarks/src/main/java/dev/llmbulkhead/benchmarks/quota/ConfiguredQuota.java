package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Quota;

/** The bulkhead is told the quota. */
public final class ConfiguredQuota implements Experiment {
  static final Outcome TARGET = new Outcome(0.001, 0.95);

  @Override
  public String title() {
    return "Staying inside a configured quota";
  }

  @Override
  public String description() {
    return """
    One client offers three times the quota, at random moments, to a judge that enforces each provider's rule on
    simulated time. Each cell is **429s as a share of calls sent / share of the quota used**. The target is at most
    0.1% and at least 95%, for the bulkhead with `fairQueue`.

    - The bulkhead has the provider's preset, 100 slots and 200 places in its queue, or no queue. It reads the
      judge's headers and error bodies with the wire reader.
    - Retry alone sends at once and retries twice, as the vendors' SDKs do.
    - Resilience4j + Bucket4j has the same slots, queue and limits. A call takes characters ÷ 4 plus its cap, and
      gives back the output that it did not use.
    """;
  }

  @Override
  public int order() {
    return 60;
  }

  @Override
  public Table run(Settings settings) {
    var table =
        new Table(
            "Limit",
            "**llm-bulkhead**",
            "Target",
            "llm-bulkhead, no queue",
            "Retry alone",
            "Resilience4j + Bucket4j");
    for (Account account : Account.ALL) {
      var runs = new Runs(account, Simulation.Twist.NONE, false, settings);
      Outcome ours = runs.bulkhead(BulkheadClient.waiting(account).quota(account.quota()));
      table.row(
          account.name(),
          ours,
          Table.verdict(ours.isAsGoodAs(TARGET)),
          runs.bulkhead(BulkheadClient.failingFast(account).quota(account.quota())),
          runs.retrying(),
          runs.bucket4j());
    }
    Account strict = Account.BEDROCK_IN_WINDOWS;
    var runs = new Runs(strict, Simulation.Twist.NONE, false, settings);
    Quota windowed = Quota.of(ChargingRule.BEDROCK.forModel(strict.model()).windowed());
    return table
        .note(
            "Bedrock does not say how it refills. Judged in fixed windows, its preset gets %s, and its `windowed()` rule %s."
                .formatted(
                    runs.bulkhead(BulkheadClient.waiting(strict).quota(strict.quota())),
                    runs.bulkhead(
                        BulkheadClient.waiting(strict)
                            .quota(strict.limiting(windowed, Account.MINUTE)))))
        .note(Runs.method(settings));
  }
}
