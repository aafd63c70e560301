package dev.llmbulkhead.redis;

import static dev.llmbulkhead.redis.Call.done;
import static dev.llmbulkhead.redis.Call.reaches;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import io.lettuce.core.ScriptOutputType;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What replicas write back to a server that has lost tenants' accounts. */
@ExtendWith(NeedsServer.class)
class UsageRecoveryTest {
  private static final Counter MONEY =
      new Counter("", Unit.MONEY, Cycle.rolling(Duration.ofDays(30)), false);
  private static final Account ACME = Account.tenant("{acmé}");
  private static final long DAY = Duration.ofDays(1).toMillis();

  @AutoClose private final Server server = new Server();
  @AutoClose private final Wire wire = new Wire();
  @AutoClose private final Wire operatorsWire = new Wire();
  private final List<RedisUsageStore> stores = new ArrayList<>();
  private final long now = System.currentTimeMillis();

  @AfterEach
  void closeStores() {
    stores.forEach(RedisUsageStore::close);
  }

  private static RedisLimits brisk(RedisLimits settings) {
    return settings.withTimeout(Fleet.NEVER_LATE).withLease(Duration.ofMillis(500));
  }

  private RedisUsageStore open(RedisLimits settings) {
    stores.add(RedisUsageStore.open(brisk(settings)));
    return stores.getLast();
  }

  private RedisUsageStore replica() {
    return open(RedisLimits.of(server.client()));
  }

  private RedisUsageStore behindWire() {
    return open(RedisLimits.of(server.client(wire::route)));
  }

  /** Reads after all that this replica has to write of the account. */
  private Statement read(RedisUsageStore store, Account account) {
    Eventually.holds("the server", () -> reaches(store));
    return done(store.read(account, now));
  }

  private long used(RedisUsageStore store) {
    return read(store, ACME).total(MONEY);
  }

  private void spend(RedisUsageStore store, long at, long amount) {
    Call.of(at, ACME.name(), amount, MONEY, Unit.MOST).takeFrom(store).settle(_ -> amount);
    read(store, ACME);
  }

  private void loseAll() {
    server.say("FLUSHALL");
  }

  @Test
  void aSpentCapStaysSpentWhenTheServerRestartsEmpty() {
    try (var spender = new Spender(brisk(RedisLimits.of(server.client())))) {
      spender.spend("acme", Spender.ALLOWANCE);
      spender.balance("acme");

      server.kill();
      server.startEmpty();
      spender.awaitServer();

      assertThat(spender.ask("acme", 1)).isInstanceOf(Rejection.class);
      assertThat(Spender.tokens(spender.balance("acme").used())).isEqualTo(Spender.ALLOWANCE);
    }
  }

  @Test
  void anIdleReplicaWritesBackEveryAccountWithItsPlanGrantsLimitsAndRank() {
    RedisUsageStore idle = replica();
    var tenants = IntStream.range(0, 300).mapToObj(i -> Account.tenant("t" + i)).toList();
    tenants.stream()
        .map(tenant -> idle.add(tenant, List.of(new Entry(MONEY, now + DAY, 1))))
        .toList()
        .forEach(Call::done);
    spend(idle, now - DAY, 5);
    spend(idle, now, Unit.MOST - 6);
    done(idle.add(ACME, List.of(new Entry(MONEY.grants(), now + DAY, 7))));
    done(idle.setLimits(ACME, "", Map.of(MONEY, 9L)));
    Statement before = read(idle, ACME);

    loseAll();

    RedisUsageStore newcomer = replica();
    Eventually.holds("all", () -> done(newcomer.largest(MONEY, 999, now)).size() == 301);
    assertThat(read(newcomer, ACME))
        .usingRecursiveComparison()
        .ignoringCollectionOrder()
        .isEqualTo(before);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void whatSeveralKnowCountsOnceBesideWhatIsSpentMeanwhile(boolean lateKnowsMore) {
    RedisUsageStore early = replica();
    RedisUsageStore late = behindWire();
    spend(lateKnowsMore ? early : late, now, 400);
    spend(lateKnowsMore ? late : early, now, 100);
    wire.unplug();

    loseAll();
    spend(early, now, 30);
    wire.mend();

    assertThat(used(late)).isEqualTo(530);
    assertThat(used(early)).isEqualTo(530);
    loseAll();
    assertThat(List.of(used(early), used(late))).containsOnly(530L);
  }

  @Test
  void anOlderCopyOfTheServersDataIsBroughtUpToDate() {
    RedisUsageStore early = replica();
    RedisUsageStore late = behindWire();
    spend(early, now, 400);
    byte[][] keys =
        server.with(commands -> commands.keys("*".getBytes(UTF_8))).toArray(byte[][]::new);
    byte[][] dumps =
        server.with(commands -> Stream.of(keys).map(commands::dump).toArray(byte[][]::new));
    spend(early, now, 50);
    spend(late, now, 50);
    wire.unplug();

    // All at once, as a restart from a snapshot or a failover does it.
    String restoreAll =
        "for i, key in ipairs(KEYS) do redis.call('RESTORE', key, 0, ARGV[i], 'REPLACE') end";
    server.with(commands -> commands.eval(restoreAll, ScriptOutputType.VALUE, keys, dumps));
    spend(early, now, 30);
    wire.mend();

    assertThat(used(late)).isEqualTo(530);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aReplicaThatMissedAnOperatorsChangesDoesNotUndoThem(boolean isBackFirst) {
    RedisUsageStore missed = behindWire();
    RedisUsageStore operator = open(RedisLimits.of(server.client(operatorsWire::route)));
    done(missed.setLimits(ACME, "", Map.of(MONEY, 900L)));
    spend(missed, now, 400);
    wire.unplug();
    done(operator.reset(ACME, Set.of(MONEY)));
    done(operator.setLimits(ACME, "", Map.of()));
    spend(operator, now, 20);
    operatorsWire.unplug();
    loseAll();

    (isBackFirst ? wire : operatorsWire).mend();
    assertThat(used(isBackFirst ? missed : operator)).isEqualTo(isBackFirst ? 400 : 20);
    spend(isBackFirst ? missed : operator, now, 3);
    (isBackFirst ? operatorsWire : wire).mend();

    read(missed, ACME);
    assertThat(used(operator)).isEqualTo(23);
    assertThat(read(operator, ACME).ownLimits()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1_100})
  void aResetOutlivesTheReplicaThatMadeIt(int laterChanges) {
    RedisUsageStore survivor = behindWire();
    spend(survivor, now, 400);
    wire.unplug();
    RedisUsageStore operator = replica();
    done(operator.reset(ACME, Set.of(MONEY)));
    IntStream.range(0, laterChanges)
        .mapToObj(i -> operator.reset(Account.tenant("t" + i), Set.of(MONEY)))
        .toList()
        .forEach(Call::done);
    operator.close();
    wire.mend();
    // One exchange hears of the reset, and the next reads the account again.
    read(survivor, Account.tenant("other"));

    loseAll();

    assertThat(used(survivor)).isZero();
  }

  @Test
  void aResetWhileTheAccountIsStillMissingHolds() {
    try (var late = new Spender(brisk(RedisLimits.of(server.client(wire::route))));
        var operator = new Spender(brisk(RedisLimits.of(server.client())))) {
      late.spend("acme", 9_000);
      late.balance("acme");
      wire.unplug();
      loseAll();

      operator.bulkhead.usage().reset(Account.tenant("acme"));
      wire.mend();
      late.awaitServer();

      assertThat(late.balance("acme").used()).isZero();
    }
  }
}
