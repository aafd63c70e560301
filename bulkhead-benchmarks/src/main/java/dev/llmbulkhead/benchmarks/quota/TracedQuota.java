package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import java.io.IOException;

/** The quota experiments on real traffic. */
public final class TracedQuota implements Experiment {
  @Override
  public String title() {
    return "Quotas on production traces";
  }

  @Override
  public String description() {
    return """
    Each trace is played to an account whose limit is two thirds of what the trace asks for on average, through a fair
    queue with room for all. Each cell is **429s / quota used in the minutes in which calls waited**. A bulkhead that is
    told nothing is counted from the end of the first minute in which it met the limit.

    The traces are the first halves of the 2023 chat and code traces in Azure/AzurePublicDataset (CC-BY 4.0; Patel et al.,
    "Splitwise", ISCA 2024) and of the conversation trace in kvcache-ai/Mooncake (Apache-2.0; Qin et al., FAST 2025).
    They have no output caps, so a cap is the next power of two from 256. Estimates are 10% out for each call.
    Give the folder of the gzipped files as `-Dbench.traces=FOLDER`.
    """;
  }

  @Override
  public int order() {
    return 63;
  }

  @Override
  public Table run(Settings settings) throws IOException {
    var table = new Table("Trace", "Limit", "**Told the quota**", "**Told nothing**");
    for (Trace trace : Trace.given()) {
      for (Account account : Account.ALL) {
        table.row(
            trace.name(),
            account.name(),
            trace.run(account, true).against(ConfiguredQuota.TARGET),
            trace.run(account, false).against(LearnedQuota.TARGET));
      }
    }
    return table;
  }
}
