package dev.llmbulkhead.redis;

import static dev.llmbulkhead.shared.SharedState.CONNECTED;
import static dev.llmbulkhead.shared.SharedState.DISCONNECTED;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.redis.BareGate.Pause;
import dev.llmbulkhead.shared.Gate.Denial;
import dev.llmbulkhead.shared.Gate.Hold;
import dev.llmbulkhead.shared.Gate.Patience;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedTerms.Allowance;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the store itself promises about pauses, guesses, debt, resets and a lost hash. */
@ExtendWith(NeedsServer.class)
class GateTest {
  private static final QuotaCost ABSURD = new QuotaCost(0, 4_294_967_295L, 0, 0);

  @AutoClose private final Fleet fleet = new Fleet();
  @AutoClose private final Wire wire = new Wire();
  @AutoClose private final Server server = new Server();
  private final RedisLimits store = RedisLimits.of(server.client()).withTimeout(Fleet.NEVER_LATE);

  private RedisLimits overTheWire() {
    return RedisLimits.of(server.client(wire::route)).withTimeout(ofSeconds(1));
  }

  private static Allowance daily(long tokens, boolean windowed) {
    return new Allowance("day", Meter.TOKENS, tokens, tokens, ofDays(1), windowed, false);
  }

  private static Duration delay(BareGate replica, long tokens) {
    return ((Denial) replica.ask(tokens)).quotaDelay();
  }

  /** Empties the server, and returns once these replicas are back in step with it. */
  private void flush(BareGate... replicas) {
    server.say("FLUSHALL");
    Stream.of(replicas).forEach(BareGate::sync);
  }

  @Test
  void aPauseIsToldOnceToTheOthersAndToLatecomersAndDeniesNothing() {
    BareGate a = fleet.bare(store);
    BareGate b = fleet.bare(store);

    a.gate.pause("east", ofHours(17));
    a.gate.pause("", ofMinutes(5));
    Eventually.holds("both pauses", () -> b.pauses.size() == 2);
    b.gate.pause("", Duration.ZERO);
    Eventually.holds("the end", () -> !a.pauses.isEmpty());

    assertThat(b.ask(1)).isInstanceOf(Hold.class);
    assertThat(a.pauses).containsExactly(new Pause("", Duration.ZERO));
    assertThat(b.pauses).extracting(Pause::upstream).containsExactlyInAnyOrder("east", "");
    List<Pause> late = fleet.bare(store).pauses;
    assertThat(late).extracting(Pause::upstream).containsExactly("east");
    assertThat(late.getFirst().left()).isBetween(ofHours(16), ofHours(17));
  }

  @Test
  void onlyTheLatestPausesAreKeptAndTheyOutliveTheHash() {
    BareGate a = fleet.bare(store);
    for (int i = 0; i < 200; i++) {
      a.gate.pause("token " + i, ofHours(1));
    }
    a.sync();
    assertThat(fleet.bare(store).pauses).hasSize(64);

    flush(a);

    assertThat(fleet.bare(store).pauses)
        .hasSize(64)
        .extracting(Pause::upstream)
        .contains("token 199");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aGuessDelaysOnlyWhoCanWaitAndRunsUpNoDebt(boolean alone) {
    var guess = new Allowance("guess", Meter.REQUESTS, 2, 2, ofHours(2), false, true);
    BareGate a = fleet.bare(overTheWire(), guess);
    if (alone) {
      wire.cut();
    }

    for (int i = 0; i < 8; i++) {
      assertThat(a.ask(1, i % 2 == 0 ? Patience.NONE : Patience.SLOT)).isInstanceOf(Hold.class);
    }

    var denial = (Denial) a.ask(1, Patience.ANYTHING);
    assertThat(denial.quotaDelay()).isBetween(ofMinutes(59), ofHours(1));
    assertThat(denial.leastDelay()).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void debtThatReplicasRestoreIsBoundedToo(boolean windowed) {
    BareGate a = fleet.bare(store, daily(1_000, windowed));
    BareGate b = fleet.bare(overTheWire(), daily(1_000, windowed));
    var running = (Hold) b.ask(1);
    ((Hold) a.ask(1)).settle(ABSURD);
    a.sync();
    b.sync();
    wire.cut();
    assertThat(delay(b, 1)).isBetween(ofHours(23), ofHours(25));
    running.settle(ABSURD);

    flush(a);
    wire.mend();
    a.await(CONNECTED, 2);

    assertThat(delay(a, 1)).isBetween(ofHours(23), ofHours(25));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aResetHoldsAgainstReplicasThatMissedItEvenIfTheHashIsLost(boolean lost) {
    BareGate a = fleet.bare(store, daily(1_000, true));
    BareGate b = fleet.bare(overTheWire(), daily(1_000, true));
    var running = (Hold) b.ask(900);
    b.gate.pause("east", ofHours(17));
    b.sync();
    wire.cut();
    b.ask(1);
    running.settle(ABSURD);

    a.gate.resetQuota();
    a.ask(300);
    if (lost) {
      flush(a);
    }
    wire.mend();
    b.await(CONNECTED, 2);

    Eventually.holds("the news", () -> b.resets.get() == 1);
    assertThat(a.resets).hasValue(0);
    assertThat(b.spendAll(100)).isEqualTo(7);
    assertThat(fleet.bare(store, daily(1_000, true)).pauses).isEmpty();
  }

  @Test
  void aResetInAnOutageHoldsHereAtOnceAndForTheOthersLater() {
    BareGate a = fleet.bare(store, daily(1_000, true));
    BareGate b = fleet.bare(overTheWire(), daily(1_000, true));
    b.spendAll(100);
    wire.cut();
    assertThat(b.ask(100)).isInstanceOf(Denial.class);

    b.gate.resetQuota();
    assertThat(b.spendAll(100)).isEqualTo(5);
    wire.mend();

    Eventually.holds("the news", () -> a.resets.get() == 1);
    assertThat(a.spendAll(100)).isEqualTo(5);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eightReplicasKeepASpentDailyQuotaOverAnEmptyRestart(boolean windowed) {
    RedisLimits hasty = store.withTimeout(ofSeconds(2));
    List<BareGate> replicas =
        Stream.generate(() -> fleet.bare(hasty, daily(240, windowed))).limit(8).toList();
    replicas.forEach(BareGate::sync);
    assertThat(replicas.getFirst().spendAll(1)).isEqualTo(240);
    replicas.forEach(BareGate::sync);

    server.kill();
    int extra = replicas.stream().mapToInt(replica -> replica.spendAll(1)).sum();
    replicas.forEach(replica -> replica.await(DISCONNECTED, 8));
    server.startEmpty();
    while (replicas.stream().anyMatch(replica -> replica.gate.stats().state() != CONNECTED)) {
      extra += replicas.stream().mapToInt(replica -> replica.spendAll(1)).sum();
    }

    assertThat(extra + replicas.getLast().spendAll(1)).isZero();
    assertThat(delay(replicas.getLast(), 1)).isLessThan(windowed ? ofHours(25) : ofMinutes(7));
  }

  @Test
  void theFirstReplicaBackRestoresAllAndLeavesTheAbsentTheirShares() {
    BareGate early = fleet.bare(store, daily(1_000, true));
    BareGate late = fleet.bare(overTheWire(), daily(1_000, true));
    late.ask(600);
    early.sync();
    wire.cut();

    flush(early);

    assertThat(early.spendAll(100)).isEqualTo(2);
    assertThat(late.spendAll(100)).isEqualTo(2);
    wire.mend();
    early.await(CONNECTED, 2);
    assertThat(early.ask(1)).isInstanceOf(Denial.class);
  }

  @Test
  void aRestoredWindowKeepsTheAgeOfItsCharges() {
    BareGate a = fleet.bare(store, daily(1_000, true));
    a.ask(1_000);
    Eventually.holds("two surveys", () -> delay(a, 1).compareTo(ofDays(1).minusSeconds(2)) < 0);

    flush(a);

    assertThat(delay(a, 1)).isBetween(ofHours(23), ofDays(1).minusSeconds(2));
  }
}
