package dev.llmbulkhead.benchmarks.quota;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The 429s that a second client on the key causes must not be taken for noise or for outages. */
class SecondClientTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "OpenAI, requests by the second | 101 | 0.03",
        "Gemini, fixed windows | 101 | 0.04",
        "Gemini, continuous | 103 | 0.02"
      })
  void fewCallsAreThrottled(String name, long seed, double most) {
    Account account =
        Account.ALL.stream().filter(each -> each.name().equals(name)).findFirst().orElseThrow();
    BulkheadBuilder builder = BulkheadClient.waiting(account);

    Outcome outcome =
        new Simulation(account, Mix.DOCUMENTS, Simulation.Twist.SHARED, 20, seed)
            .run(link -> new BulkheadClient(link, account, builder.timeSource(link.time())), true);

    assertThat(outcome.throttled()).isLessThan(most);
    assertThat(outcome.used()).isGreaterThan(0.8);
  }
}
