package dev.llmbulkhead.benchmarks.quota;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

/** A few cells of {@link SelfHosted} and of the harm matrix's slow providers. */
class SelfHostedTest {
  @Test
  void theLimitFollowsCapacityUpAndDown() {
    var trial = new ClusterTrial(Cluster.ALL.get(1), Trace.generated(), Duration.ofMinutes(10), 1);
    for (boolean streamed : new boolean[] {true, false}) {
      assertThat(trial.adaptive(streamed))
          .as("the worst phase, streamed: %s", streamed)
          .isGreaterThan(0.85);
    }
  }

  @Test
  void aHostedApiThatIsSlowForItsOwnReasonsKeepsItsCalls() {
    for (Slowness slowness : Slowness.ALL) {
      for (boolean streamed : new boolean[] {true, false}) {
        HarmTrial.Result result = slowness.run(HarmTrial.SetUp.DEFAULT, 4, 1, 10, streamed, 1);
        assertThat(result.served())
            .as("%s, streamed: %s", slowness.name(), streamed)
            .isGreaterThan(0.99);
        assertThat(result.recovered()).as(slowness.name()).isTrue();
      }
    }
  }

  @Test
  void callsThatCanWaitAreNotHeldOnceAHostedApiHasRecovered() {
    for (Slowness slowness : Slowness.ALL.subList(1, 3)) {
      for (long seed = 101; seed <= 102; seed++) {
        for (boolean streamed : new boolean[] {true, false}) {
          assertThat(slowness.run(HarmTrial.SetUp.FAIR_QUEUE, 10, 20, 10, streamed, seed))
              .as(slowness.name())
              .isEqualTo(new HarmTrial.Result(1, true));
        }
      }
    }
  }
}
