package dev.llmbulkhead.benchmarks.quota;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.simulator.quota.Limit;
import java.util.List;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A short form of the experiments, so that the build notices if a rule stops being kept. */
class JudgedQuotaTest {
  static List<Named<Account>> tokenLimits() {
    return Account.ALL.stream()
        .filter(account -> account.scarce() != Limit.REQUESTS)
        .map(account -> Named.of(account.name(), account))
        .toList();
  }

  @ParameterizedTest
  @MethodSource("tokenLimits")
  void aConfiguredQuotaIsUsedAndNotPassed(Account account) {
    var settings = BulkheadClient.waiting(account).quota(account.quota());

    assertThat(run(account, settings, false)).matches(o -> o.isAsGoodAs(ConfiguredQuota.TARGET));
  }

  @ParameterizedTest
  @MethodSource("tokenLimits")
  void aSharedQuotaIsLearned(Account account) {
    var settings = BulkheadClient.waiting(account);

    assertThat(run(account, settings, true)).matches(o -> o.isAsGoodAs(LearnedQuota.TARGET));
  }

  private static Outcome run(Account account, BulkheadBuilder settings, boolean shared) {
    return new Simulation(account, Mix.CHAT, shared, shared ? 8 : 4, 1)
        .run(link -> new BulkheadClient(link, account, settings.timeSource(link.time())), shared);
  }
}
