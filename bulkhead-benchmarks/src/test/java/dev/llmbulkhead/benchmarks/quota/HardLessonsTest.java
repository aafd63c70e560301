package dev.llmbulkhead.benchmarks.quota;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.benchmarks.quota.Simulation.Twist;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.simulator.quota.QuotaJudge;
import java.time.Duration;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs whose evidence invites a wrong conclusion, which would then cost many calls. */
class HardLessonsTest {
  private static final Account BEDROCK = Account.ALL.getLast();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "Bedrock, output × 5 | CHAT | SHARED | 102 | 0.04",
        "Bedrock, output × 5 | DOCUMENTS | LOWERED | 103 | 0.04",
        "Azure, tokens | DOCUMENTS | LOWERED | 102 | 0.03",
        "Azure, tokens | CHAT | LOWERED | 2 | 0.01"
      })
  void aRealLimitIsNotTakenForNoiseOrALie(
      String name, Mix mix, Twist twist, int seed, double most) {
    Account account = Account.named(name);

    Outcome outcome =
        run(new Simulation(account, mix, twist, 20, seed), BulkheadClient.waiting(account));

    assertThat(outcome.throttled()).isLessThan(most);
    assertThat(outcome.used()).isGreaterThan(0.9);
  }

  @Test
  void probesThatFailUntilAWindowEndsDoNotLowerThePace() {
    Account account = Account.BEDROCK_IN_WINDOWS;

    Outcome outcome =
        run(
            new Simulation(account, Mix.DOCUMENTS, Twist.NONE, 20, 3),
            BulkheadClient.waiting(account).quota(account.quota()));

    assertThat(outcome.used()).isGreaterThan(0.9);
  }

  @Test
  void randomErrorsThatBlameTokensDoNotChokeTheLoad() {
    for (int seed = 1; seed <= 16; seed++) {
      assertThat(refusedAmidNoise(seed)).as("of 6,000 calls, seed %d", seed).isLessThan(300);
    }
  }

  private static int refusedAmidNoise(int seed) {
    var random = new SplittableRandom(seed);
    var noise = random.split();
    var time = new SimulatedTime();
    var tooMany = new Link.Reply(429, Map.of(), "{\"message\":\"Too many tokens, please wait.\"}");
    var unlimited = QuotaJudge.builder(BEDROCK.rule()).time(time).build();
    var link =
        new SimulatedLink(time, unlimited, BEDROCK.scarce(), random.split())
            .behind((_, _) -> noise.nextDouble() < 0.02 ? tooMany : null);
    BulkheadBuilder builder =
        LlmBulkhead.builder(BEDROCK.model(), 2_000)
            .fairQueue(1_000)
            .queueTimeout(Duration.ofSeconds(10))
            .timeSource(time);
    var refused = new AtomicInteger();
    Client client =
        new BulkheadClient(link, BEDROCK, builder)
            .retrying()
            .watched((_, verdict) -> refused.addAndGet(verdict instanceof Rejection ? 1 : 0));
    link.load(client, Mix.CHAT, 1e8, random.split());
    time.advance(Duration.ofMinutes(10));
    return refused.get();
  }

  private static Outcome run(Simulation simulation, BulkheadBuilder builder) {
    return simulation.run(
        link -> new BulkheadClient(link, simulation.account(), builder.timeSource(link.time())),
        true);
  }
}
