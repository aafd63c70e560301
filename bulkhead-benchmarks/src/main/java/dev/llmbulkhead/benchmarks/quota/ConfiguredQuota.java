package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Quota;

/** The bulkhead is told the quota. */
public final class ConfiguredQuota implements Experiment {
  @Override
  public String title() {
    return "Staying inside a configured quota";
  }

  @Override
  public String description() {
    return """
    One client offers three times the quota, at random moments. Half of the runs are streamed chat with prompts of 50 to
    8,000 tokens; half are plain calls of which one in twenty has 10,000 to 20,000. Both limiters have 100 slots and 200
    places to wait. Cells are **429s / quota used**.
    """;
  }

  @Override
  public int order() {
    return 12;
  }

  @Override
  public Table run(Settings settings) {
    var table =
        new Table("Limit", "**llm-bulkhead**", "With no queue", "Tuned Bucket4j", "Retry alone");
    for (Account account : Account.ALL) {
      var runs = new Runs(account, Simulation.Twist.NONE, false, settings);
      table.row(
          account.name(),
          runs.bulkhead(BulkheadClient.waiting(account).quota(account.quota())),
          runs.bulkhead(BulkheadClient.failingFast(account).quota(account.quota())),
          runs.bucket4j(),
          runs.retrying());
    }
    Account strict = Account.BEDROCK_IN_WINDOWS;
    var runs = new Runs(strict, Simulation.Twist.NONE, false, settings);
    Quota windowed = Quota.of(ChargingRule.BEDROCK.forModel(strict.model()).windowed());
    return table
        .note(
            "Bedrock does not say how it refills. Judged in fixed windows, our preset gets %s, and its `windowed()` rule %s."
                .formatted(
                    runs.bulkhead(BulkheadClient.waiting(strict).quota(strict.quota())),
                    runs.bulkhead(
                        BulkheadClient.waiting(strict)
                            .quota(strict.limiting(windowed, Account.MINUTE)))))
        .note(Runs.method(settings));
  }
}
