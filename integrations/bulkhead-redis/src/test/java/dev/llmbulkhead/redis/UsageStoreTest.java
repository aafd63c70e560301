package dev.llmbulkhead.redis;

import static dev.llmbulkhead.redis.Call.done;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.UsageStore;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The usage store's arithmetic, names and keys, on a server that stays up. */
@ExtendWith(NeedsServer.class)
class UsageStoreTest {
  private static final Counter MONTH = new Counter("", Unit.MONEY, Cycle.month(UTC), false);
  private static final Counter MINUTE =
      new Counter("a|{b}\n", Unit.TOKENS, Cycle.rolling(Duration.ofSeconds(64)), false);
  private static final List<Counter> COUNTERS =
      List.of(
          MONTH,
          MINUTE,
          new Counter("", Unit.MONEY, Cycle.day(ZoneId.of("Europe/Paris")), false),
          new Counter("x", Unit.REQUESTS, Cycle.rolling(Duration.ofSeconds(64)), false),
          new Counter(Call.OF_CLASS, Unit.TOKENS, Cycle.rolling(Duration.ofSeconds(32)), false));
  private static final long THEN = Instant.parse("2025-01-31T22:55:00Z").toEpochMilli();
  private static final long DAY = Duration.ofDays(1).toMillis();

  @AutoClose private static Server server;
  private static AbstractRedisClient client;

  private final String prefix = UUID.randomUUID().toString();
  private final RedisLimits settings =
      RedisLimits.of(client).withKeyPrefix(prefix).withTimeout(Fleet.NEVER_LATE);
  @AutoClose private final RedisUsageStore store = RedisUsageStore.open(settings);
  @AutoClose private final RedisUsageStore other = RedisUsageStore.open(settings);

  @BeforeAll
  static void startServer() {
    server = new Server();
    client = server.client();
  }

  /** Spends an amount, and returns once the server knows. */
  private void spend(long now, String tenant, Counter counter, long amount) {
    Call.of(now, tenant, amount, counter, Unit.MOST).takeFrom(store).settle(_ -> amount);
    done(store.read(Account.tenant(tenant), now));
  }

  private long used(String tenant, Counter counter, long now) {
    return done(other.read(Account.tenant(tenant), now)).total(counter);
  }

  /** The large scale leaves a double no bit for the last digits. */
  @ParameterizedTest
  @CsvSource({"1, 1", "2, 1", "3, 3999999999999999", "4, 4294967297"})
  void twoReplicasAgreeWithTheStoreInMemory(long seed, long scale) {
    var random = new Random(seed);
    UsageStore oracle = UsageStore.inMemory();
    record Running(UsageStore at, Answer.Hold ours, Answer.Hold theirs, long most) {}
    var running = new ArrayList<Running>();
    var limits = new HashMap<Counter, Long>();
    COUNTERS.forEach(
        counter -> limits.put(counter, counter.unit() == Unit.REQUESTS ? 8 : 300 * scale));
    long now = THEN;
    int granted = 0;
    for (int step = 0; step < 600; step++) {
      now += random.nextInt(50) == 0 ? 1_000L * random.nextInt(2_000) : 1_000L * random.nextInt(3);
      UsageStore replica = random.nextBoolean() ? store : other;
      Account tenant = Account.tenant("t" + random.nextInt(3));
      Counter counter = COUNTERS.get(random.nextInt(COUNTERS.size() - 1));
      long amount = random.nextLong(60) * scale + random.nextInt(2);
      int choice = random.nextInt(20);
      if (choice < 9) {
        var call = new Call(now, tenant, "p" + random.nextInt(2), choice == 0, amount, limits);
        Answer theirs = call.askOf(oracle);
        Answer ours = call.askOf(replica);
        assertThat(ours instanceof Answer.Hold).isEqualTo(theirs instanceof Answer.Hold);
        assertThat(ours.draws()).isEqualTo(theirs.draws());
        if (ours instanceof Answer.Denial denial) {
          assertThat(denial.statements()).isNotEmpty();
          denial
              .statements()
              .forEach(
                  (account, got) ->
                      assertAlike(got, ((Answer.Denial) theirs).statements().get(account)));
        } else if (!call.isTrial()) {
          granted++;
          running.add(new Running(replica, (Answer.Hold) ours, (Answer.Hold) theirs, amount));
        }
      } else if (choice < 17 && !running.isEmpty()) {
        Running call = running.remove(random.nextInt(running.size()));
        long cost = random.nextLong(call.most + 2);
        ToLongFunction<Unit> costs = unit -> unit == Unit.REQUESTS ? cost % 3 : cost;
        call.ours.settle(costs);
        call.theirs.settle(costs);
        done(call.at.read(tenant, now));
      } else {
        var entry = new Entry(counter.grants(), counter.cycle().lapseOf(now), amount);
        Map<Counter, Long> own = amount % 2 == 0 ? Map.of() : Map.of(counter, 9 * amount);
        for (UsageStore each : List.of(replica, oracle)) {
          switch (choice) {
            case 17 -> done(each.add(tenant, List.of(entry)));
            case 18 -> done(each.reset(tenant, Set.of(counter, counter.grants())));
            default -> done(each.setLimits(tenant, counter.scope(), own));
          }
        }
      }
      assertAlike(done(replica.read(tenant, now)), done(oracle.read(tenant, now)));
      if (step % 20 == 0) {
        assertThat(done(replica.largest(counter, 3, now)))
            .isEqualTo(done(oracle.largest(counter, 3, now)));
      }
    }
    assertThat(granted).isBetween(60, 240);
  }

  private static void assertAlike(Statement ours, Statement theirs) {
    assertThat(ours.held()).isEqualTo(theirs.held());
    assertThat(ours.ownLimits()).isEqualTo(theirs.ownLimits());
    assertThat(ours.entries().stream().filter(entry -> entry.amount() > 0))
        .containsExactlyInAnyOrderElementsOf(
            theirs.entries().stream().filter(entry -> entry.amount() > 0).toList());
    if (!theirs.held().isEmpty()) {
      assertThat(ours.plan()).isEqualTo(theirs.plan());
    }
  }

  @Test
  void theLastUnitOfTheLargestLimitIsCounted() {
    spend(THEN, "a", MONTH, Unit.MOST - 1);

    assertThat(Call.of(THEN, "a", 2, MONTH, Unit.MOST).askOf(other))
        .isInstanceOf(Answer.Denial.class);
    assertThat(Call.of(THEN, "b", Long.MAX_VALUE, MONTH, Unit.MOST).askOf(other))
        .isInstanceOf(Answer.Denial.class);
    Call.of(THEN, "a", 1, MONTH, Unit.MOST).takeFrom(other).settle(_ -> Long.MAX_VALUE);
    assertThat(used("a", MONTH, THEN)).isEqualTo(Unit.MOST);
  }

  @Test
  void noTwoNamesShareAnAccount() {
    String long1 = "x".repeat(200_000);
    List<String> names =
        List.of(
            "",
            " ",
            "?",
            "\ud800",
            "\ud801",
            "%d800",
            "\0",
            "{usage}",
            "}",
            "é",
            "e\u0301",
            "A",
            "a",
            "a:b",
            "*",
            "\r\n",
            "😀",
            long1,
            long1 + "y");
    for (int i = 0; i < names.size(); i++) {
      spend(THEN, names.get(i), MONTH, 100 - i);
    }

    for (int i = 0; i < names.size(); i++) {
      assertThat(used(names.get(i), MONTH, THEN)).isEqualTo(100 - i);
    }
    assertThat(done(other.largest(MONTH, 99, THEN))).map(Account::name).isEqualTo(names);
    assertThat(done(other.read(Account.admissionClass("a"), THEN))).isEqualTo(Statement.EMPTY);
  }

  @Test
  void theLargestAreFoundBehindManyWhoseUseHasLapsed() {
    var holds =
        IntStream.range(0, 500)
            .mapToObj(i -> store.hold(Call.of(THEN, "old" + i, 900, MINUTE, 900)))
            .toList();
    holds.forEach(hold -> ((Answer.Hold) done(hold)).settle(_ -> 900));
    spend(THEN + 2_000, "small", MINUTE, 5);
    spend(THEN + 50_000, "later", MINUTE, 7);

    assertThat(done(other.largest(MINUTE, 2, THEN + 65_000)))
        .map(Account::name)
        .containsExactly("later", "small");
  }

  @Test
  void keysExpireWithWhatTheyCountButOwnLimitsStay() {
    long now = System.currentTimeMillis();
    spend(now, "a", MINUTE, 5);
    done(store.setLimits(Account.tenant("b"), "", Map.of(MONTH, 1L)));

    assertThat(lifeOf(":t:a")).isBetween(30_000L, 68_001L);
    long ranking = UsageKeys.rankingOf(MINUTE, now + 64_000);
    assertThat(lifeOf(new UsageKeys("").ranking(MINUTE, ranking))).isBetween(30_000L, 77_001L);
    assertThat(lifeOf(":t:b")).isEqualTo(-1);
    done(store.setLimits(Account.tenant("b"), "", Map.of()));
    assertThat(Call.of(now, "c", 2, MINUTE, 1).askOf(store)).isInstanceOf(Answer.Denial.class);
    assertThat(lifeOf(":t:b")).as("the note of the change").isBetween(31 * DAY, 33 * DAY);
    assertThat(lifeOf(":t:c")).isEqualTo(-2);
  }

  private long lifeOf(String suffix) {
    return server.with(commands -> commands.pttl(key(suffix)));
  }

  private byte[] key(String suffix) {
    return (prefix + ":{usage}:v1" + suffix).getBytes(UTF_8);
  }

  /** If this fails, running replicas cannot read ours, and the keys' version must change. */
  @Test
  void formatV1IsRead() {
    var stored = new Packer().text("=free").text("").text("MONEY|month in UTC|");
    stored
        .time(System.currentTimeMillis() + DAY)
        .number(7)
        .time(0)
        .number(16)
        .time(THEN + 1)
        .amount(7)
        .text("");
    server.with(commands -> commands.set(key(":t:a%007b"), stored.bytes()));

    assertThat(done(store.read(Account.tenant("a{"), THEN)))
        .isEqualTo(
            new Statement("free", Map.of(), Map.of(), List.of(new Entry(MONTH, THEN + 1, 7))));
  }

  @Test
  void aReplicaThatIsBehindAtTheMonthsEndGetsNoSecondAllowance() {
    long end = MONTH.cycle().lapseOf(THEN);
    spend(end - 9_000, "a", MONTH, 10);
    spend(end + 1_000, "a", MONTH, 1);

    assertThat(Call.of(end - 4_000, "a", 1, MONTH, 10).askOf(other))
        .isInstanceOf(Answer.Denial.class);
    Call.of(end - 4_000, "a", 2, MONTH, 20).takeFrom(other).settle(_ -> 2);
    assertThat(used("a", MONTH, end)).isEqualTo(3);
  }

  @ParameterizedTest
  @ValueSource(ints = {-400, 400})
  void aClockThatIsFarOffNeitherWipesAnAccountNorLocksItForLong(int days) {
    long now = System.currentTimeMillis();
    spend(now, "a", MONTH, 6);

    spend(now + days * DAY, "a", MONTH, 4);

    assertThat(Call.of(now, "a", 1, MONTH, 10).askOf(other)).isInstanceOf(Answer.Denial.class);
    assertThat(used("a", MONTH, MONTH.cycle().lapseOf(now))).isZero();
  }

  /** What the replica last heard is out of date, so it asks for too many calls at once. */
  @ParameterizedTest
  @CsvSource({"0, 200", "9950, 49"})
  void aBurstOfOneTenantGetsExactlyWhatIsLeft(long spentElsewhere, long granted) {
    Call call = Call.of(THEN, "a", 1, MONTH, 10_000);
    call.takeFrom(other);
    spend(THEN, "a", MONTH, spentElsewhere);

    var asked = IntStream.range(0, 200).mapToObj(_ -> other.hold(call)).toList();

    assertThat(asked.stream().map(Call::done).filter(Answer.Hold.class::isInstance).count())
        .isEqualTo(granted);
    assertThat(done(store.read(Account.tenant("a"), THEN)).held())
        .containsEntry(MONTH, granted + 1);
  }

  @Test
  void aGrantThatNobodyWaitsForAnyMoreIsGivenBack() {
    var asked = new ArrayList<CompletableFuture<Answer>>();
    for (int i = 0; i < 200; i++) {
      asked.add(store.hold(Call.of(THEN, "a", 1, MONTH, 999)).toCompletableFuture());
    }
    long kept = asked.stream().filter(answer -> !answer.cancel(false)).count();

    Eventually.holds(
        "the holds of those who waited",
        () -> done(store.read(Account.tenant("a"), THEN)).held().getOrDefault(MONTH, 0L) == kept);
  }

  @Test
  void closingSendsTheLastChargesAndThenRefuses() {
    Call.of(THEN, "a", 9, MONTH, 9).takeFrom(store).settle(_ -> 4);

    store.close();

    assertThat(used("a", MONTH, THEN)).isEqualTo(4);
    assertThatThrownBy(() -> Call.of(THEN, "a", 0, MONTH, 99).askOf(store))
        .hasMessageContaining("is closed");
  }

  @Test
  void aClientWithoutAnAddressIsRefused() {
    try (var nowhere = RedisClient.create(Server.RESOURCES)) {
      assertThatIllegalArgumentException().isThrownBy(() -> RedisUsageStore.open(nowhere));
    }
  }
}
