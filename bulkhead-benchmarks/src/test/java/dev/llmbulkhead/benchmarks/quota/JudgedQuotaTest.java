package dev.llmbulkhead.benchmarks.quota;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.benchmarks.quota.Simulation.Twist;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A short form of the experiments, so that the build notices if a rule stops being kept. */
class JudgedQuotaTest {
  private static final Path TRACES =
      Path.of(System.getProperty("traces", "../../shared/data/traces"));

  static List<Named<Account>> accounts() {
    return Account.ALL.stream().map(account -> Named.of(account.name(), account)).toList();
  }

  static List<Named<OddLimit>> oddLimits() {
    return OddLimit.ALL.stream()
        .filter(limit -> !limit.name().contains("no burst"))
        .map(limit -> Named.of(limit.name(), limit))
        .toList();
  }

  @ParameterizedTest
  @MethodSource("accounts")
  void aConfiguredQuotaIsUsedAndNotPassed(Account account) {
    var settings = BulkheadClient.waiting(account).quota(account.quota());

    assertMeets(ConfiguredQuota.TARGET, run(account, settings, Twist.NONE, 4, false));
  }

  @ParameterizedTest
  @MethodSource("accounts")
  void aQuotaIsLearnedThoughItFallsOrErrorsComeOnTop(Account account) {
    for (Twist twist : List.of(Twist.LOWERED, Twist.NOISY)) {
      assertMeets(
          LearnedQuota.targetFor(twist),
          run(account, BulkheadClient.waiting(account), twist, 15, true));
    }
  }

  @ParameterizedTest
  @MethodSource("oddLimits")
  void aLimitOfAnUnknownShapeIsLearned(OddLimit limit) {
    assertMeets(LearnedQuota.TARGET, limit.run(8, 1));
  }

  @Test
  void quotasAreKeptOnProductionTraces() throws IOException {
    assumeTrue(
        Files.isDirectory(TRACES), "Skipped: give the folder of the public traces as -Dtraces");
    for (Trace trace : Trace.allIn(TRACES)) {
      assertMeets(ConfiguredQuota.TARGET, trace.run(Account.ALL.getFirst(), true));
      assertMeets(LearnedQuota.TARGET, trace.run(Account.ALL.getLast(), false));
    }
  }

  private static void assertMeets(Outcome target, Outcome outcome) {
    assertThat(outcome).matches(each -> each.isAsGoodAs(target), "as good as " + target);
  }

  private static Outcome run(
      Account account, BulkheadBuilder settings, Twist twist, int minutes, boolean learning) {
    return new Simulation(account, Mix.CHAT, twist, minutes, 1)
        .run(link -> new BulkheadClient(link, account, settings.timeSource(link.time())), learning);
  }
}
