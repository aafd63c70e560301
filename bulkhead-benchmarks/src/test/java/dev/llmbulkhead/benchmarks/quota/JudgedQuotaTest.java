package dev.llmbulkhead.benchmarks.quota;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.benchmarks.quota.Simulation.Twist;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A short form of the experiments, so that the build notices if a rule stops being kept. */
class JudgedQuotaTest {
  private static final Path TRACES =
      Path.of(System.getProperty("traces", "../../shared/data/traces"));
  private static final Outcome TOLD = new Outcome(0.001, 0.95);
  private static final Outcome LEARNED = new Outcome(0.02, 0.9);

  /** With the 429s by which the limit is first found. */
  private static final Outcome FROM_COLD = new Outcome(0.04, 0.9);

  /** The random 429s come on top of those that are counted. */
  private static final Outcome AMID_NOISE = new Outcome(0.01, 0.9);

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

    assertMeets(TOLD, run(account, settings, Twist.NONE, 4, false));
  }

  @ParameterizedTest
  @MethodSource("accounts")
  void aQuotaIsLearnedThoughItFallsOrErrorsComeOnTop(Account account) {
    for (Twist twist : List.of(Twist.LOWERED, Twist.NOISY)) {
      assertMeets(
          twist == Twist.NOISY ? AMID_NOISE : LEARNED,
          run(account, BulkheadClient.waiting(account), twist, 15, true));
    }
  }

  /** A badly set up peer would flatter us. */
  @ParameterizedTest
  @MethodSource("accounts")
  void theTunedPeerKeepsTheQuotaToo(Account account) {
    assertMeets(
        TOLD,
        new Simulation(account, Mix.CHAT, Twist.NONE, 4, 1)
            .run(link -> Bucket4jGate.client(link, account), false));
  }

  @ParameterizedTest
  @MethodSource("oddLimits")
  void aLimitOfAnUnknownShapeIsLearned(OddLimit limit) {
    assertMeets(LEARNED, limit.run(8, 1));
  }

  @Test
  void quotasAreKeptOnProductionTraces() throws IOException {
    assumeTrue(Files.isDirectory(TRACES), "No production traces: name their folder with -Dtraces");
    for (Trace whole : Trace.allIn(TRACES)) {
      Trace trace = whole.uncached();
      assertMeets(TOLD, play(trace, Account.ALL.getFirst(), BulkheadBalancer::splitting));
      assertMeets(FROM_COLD, play(trace, Account.ALL.getLast(), BulkheadBalancer::learning));
    }
  }

  /** Returns the 429s, and the quota used as a share of what the yardstick uses. */
  private static Outcome play(Trace trace, Account rule, Function<Fleet, Fleet.Balancer> client) {
    List<Account> account = Deployments.accounts(trace, rule, 1.5, 1);
    Fleet best = new Fleet(account, Account.MINUTE, 1).play(trace, SeeingBalancer::new);
    Fleet ours = new Fleet(account, Account.MINUTE, 1).play(trace, client);
    return new Outcome(
        ours.throttled(), (double) ours.links.getFirst().charged / best.links.getFirst().charged);
  }

  private static void assertMeets(Outcome target, Outcome outcome) {
    assertThat(outcome.throttled()).as("429s").isLessThanOrEqualTo(target.throttled());
    assertThat(outcome.used()).as("used").isGreaterThanOrEqualTo(target.used());
  }

  private static Outcome run(
      Account account, BulkheadBuilder settings, Twist twist, int minutes, boolean learning) {
    return new Simulation(account, Mix.CHAT, twist, minutes, 1)
        .run(link -> new BulkheadClient(link, account, settings.timeSource(link.time())), learning);
  }
}
