package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.simulator.SimulatedProvider;
import dev.llmbulkhead.simulator.quota.QuotaJudge;
import dev.llmbulkhead.simulator.quota.QuotaTotals;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.function.Function;

/** The quota experiment once more, with real sockets, threads and clocks. */
public final class QuotaOverHttp implements Experiment {
  private static final Duration MINUTE = Duration.ofSeconds(3);
  private static final Account ACCOUNT = Account.ALL.getFirst();
  private static final Mix MIX = Mix.DOCUMENTS;

  @Override
  public String title() {
    return "A quota over real HTTP";
  }

  @Override
  public String description() {
    return """
    The JDK's `HttpClient` offers three times OpenAI's token limit to the simulated provider on loopback, with the mix
    of plain calls above. A minute is scaled to 3 s; a bulkhead that is told nothing works that period out from the
    headers. The first period is left out, except for the 429s of the bulkhead that is told the quota.
    """;
  }

  @Override
  public int order() {
    return 62;
  }

  @Override
  public Table run(Settings settings) throws InterruptedException {
    int periods = settings.quick() ? 4 : 10;
    var told = BulkheadClient.waiting(ACCOUNT).quota(ACCOUNT.quota(MINUTE));
    var untold = BulkheadClient.waiting(ACCOUNT);
    return new Table("Client", "429s / quota used")
        .row(
            "**llm-bulkhead**, told the quota",
            measure(link -> new BulkheadClient(link, ACCOUNT, told), false, periods)
                .against(ConfiguredQuota.TARGET))
        .row(
            "**llm-bulkhead**, told nothing",
            measure(link -> new BulkheadClient(link, ACCOUNT, untold), true, periods)
                .against(LearnedQuota.TARGET))
        .row(
            "Retry alone",
            measure(link -> new RetryingClient(link, RetryingClient.SDK_RETRIES), true, periods))
        .row(
            "Resilience4j + Bucket4j",
            measure(link -> new Bucket4jClient(link, ACCOUNT, MINUTE), true, periods))
        .note("Each client ran once, for %d periods after the first.".formatted(periods));
  }

  private static Outcome measure(Function<Link, Client> client, boolean learning, int periods)
      throws InterruptedException {
    double gap = MINUTE.toNanos() / (3 * ACCOUNT.callsPerMinute(MIX));
    QuotaJudge judge =
        QuotaJudge.builder(ACCOUNT.rule())
            .period(MINUTE)
            .limit(ACCOUNT.scarce(), ACCOUNT.amount())
            .build();
    try (var provider =
            SimulatedProvider.builder()
                .quota(judge)
                .timeToFirstToken(Duration.ofMillis(20))
                .timePerOutputToken(Duration.ofNanos(750_000))
                .withoutRecording()
                .start();
        var link = new HttpLink(provider.uri().resolve(ACCOUNT.path()))) {
      link.load(client.apply(link), MIX, gap, new SplittableRandom(1));
      Thread.sleep(MINUTE);
      QuotaTotals warm = judge.totals();
      Thread.sleep(MINUTE.multipliedBy(periods));
      QuotaTotals all = judge.totals();
      QuotaTotals steady = all.since(warm);
      return new Outcome((learning ? steady : all).refusedShare(), steady.used());
    }
  }
}
