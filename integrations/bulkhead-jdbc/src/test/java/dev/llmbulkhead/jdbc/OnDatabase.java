package dev.llmbulkhead.jdbc;

import static dev.llmbulkhead.jdbc.Ask.MONTH;
import static dev.llmbulkhead.jdbc.Ask.START;
import static dev.llmbulkhead.jdbc.Views.ready;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.UsageStore;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Draw;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What must hold on every database. Each test has tables of its own. */
abstract class OnDatabase {
  /** Nothing is written unless the test asks. */
  static final Duration NEVER = Duration.ofHours(1);

  static final Duration OFTEN = Duration.ofMillis(5);
  private static final long DAY = Duration.ofDays(1).toMillis();
  private static final AtomicInteger TESTS = new AtomicInteger();
  private static final Logger OUTAGES = Logger.getLogger(JdbcUsageStore.class.getName());

  static {
    OUTAGES.setLevel(Level.OFF);
  }

  final String prefix = "test" + TESTS.incrementAndGet() + "_";
  private final List<JdbcUsageStore> opened = new ArrayList<>();

  abstract DataSource database();

  static HikariDataSource pool(String url) {
    var pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setMinimumIdle(0);
    return pool;
  }

  JdbcUsageStore.Builder builder(DataSource source, Duration interval) {
    return JdbcUsageStore.builder(source)
        .tablePrefix(prefix)
        .writeInterval(interval)
        .timeout(Duration.ofSeconds(30));
  }

  JdbcUsageStore open(JdbcUsageStore.Builder builder) {
    opened.add(builder.build());
    return opened.getLast();
  }

  JdbcUsageStore open(Duration interval) {
    return open(builder(database(), interval));
  }

  @AfterEach
  void closeStores() {
    opened.forEach(JdbcUsageStore::close);
  }

  long select(String query) {
    try (Connection connection = database().getConnection()) {
      return new Sql(connection, prefix).query(query, List.of(), row -> row.getLong(1)).getFirst();
    } catch (SQLException e) {
      throw new AssertionError(e);
    }
  }

  void update(String statement) throws SQLException {
    try (Connection connection = database().getConnection()) {
      new Sql(connection, prefix).update(statement);
    }
  }

  /** Waits for the store's own thread, or for another process. */
  static void eventually(String what, BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      assertThat(Duration.ofNanos(System.nanoTime() - start))
          .as(what)
          .isLessThan(Duration.ofSeconds(30));
      LockSupport.parkNanos(5_000_000);
    }
  }

  static boolean succeeds(CompletionStage<?> stage) {
    return ready(stage.handle((_, failure) -> failure == null));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 1_000_000})
  void oneReplicaAnswersAsTheStoreInMemoryDoesAcrossRestarts(int intervalMillis) {
    record Running(Answer.Hold expected, Answer.Hold actual, Ask ask) {}
    var random = new Random(intervalMillis);
    var counters =
        List.of(
            new Counter("", Unit.MONEY, Cycle.day(ZoneId.of("Europe/Paris")), false),
            new Counter("chat", Unit.TOKENS, Cycle.rolling(Duration.ofHours(3)), false),
            new Counter("chat", Unit.REQUESTS, Cycle.rolling(Duration.ofHours(1)), false));
    UsageStore oracle = UsageStore.inMemory();
    JdbcUsageStore store = open(Duration.ofMillis(intervalMillis));
    var running = new ArrayList<Running>();
    long now = START;
    int denials = 0;

    for (int step = 1; step <= 900; step++) {
      now += random.nextInt(300_000);
      Account tenant = Account.tenant("t" + random.nextInt(2));
      Counter counter = counters.get(random.nextInt(counters.size()));
      boolean requests = counter.unit() == Unit.REQUESTS;
      var ask =
          new Ask(tenant, counter, requests ? 3 : 300, requests ? 1 : 1 + random.nextInt(90), now);
      List<UsageStore> both = List.of(oracle, store);
      // The operator's stages are not awaited: the next call must see them all the same.
      switch (random.nextInt(25)) {
        case 0 -> both.forEach(each -> each.reset(tenant, Set.of(counter)));
        case 1 -> {
          var grant = new Entry(counter.grants(), counter.cycle().lapseOf(now), ask.most());
          both.forEach(each -> each.add(tenant, List.of(grant)));
        }
        case 2 -> {
          Map<Counter, Long> own =
              random.nextBoolean() ? Map.of() : Map.of(counter, 2 * ask.limit());
          both.forEach(each -> each.setLimits(tenant, counter.scope(), own));
        }
        case 3 ->
            assertThat(ready(store.largest(counter, 2, now)))
                .isEqualTo(ready(oracle.largest(counter, 2, now)));
        case 4, 5 -> {
          Statement expected = ready(oracle.read(tenant, now));
          Statement actual = ready(store.read(tenant, now));
          assertThat(actual.total(counter)).as("step %d", step).isEqualTo(expected.total(counter));
          assertThat(actual.held()).isEqualTo(expected.held());
          assertThat(actual.ownLimits()).isEqualTo(expected.ownLimits());
        }
        default -> {
          Answer expected = ready(oracle.hold(ask));
          Answer actual = ready(store.hold(ask));
          assertThat(actual instanceof Answer.Hold)
              .as("step %d", step)
              .isEqualTo(expected instanceof Answer.Hold);
          if (expected instanceof Answer.Hold hold) {
            running.add(new Running(hold, (Answer.Hold) actual, ask));
          } else {
            denials++;
          }
        }
      }
      boolean restarts = step % 300 == 0;
      while (running.size() > (restarts ? 0 : 3)) {
        Running call = running.remove(random.nextInt(running.size()));
        long cost = random.nextLong(call.ask.most() + 2);
        call.expected.settle(_ -> cost);
        call.actual.settle(_ -> cost);
      }
      if (restarts) {
        store.close();
        store = open(Duration.ofMillis(intervalMillis));
      }
    }
    assertThat(denials).isBetween(100, 600);
  }

  @Test
  void namesAreAnyTextAndComparedExactly() {
    List<String> names =
        List.of(
            "",
            "acme",
            "ACME",
            "acme ",
            "a'; DROP TABLE x; --\"?",
            "a\0b",
            "\ud800",
            "\udc00",
            "?",
            "\\ud800",
            "$1\\",
            "é😀",
            "e\u0301",
            "llm_usage_",
            "x".repeat(100_000),
            "x".repeat(100_000) + "y");
    var counter = new Counter("sc|ope\0\ud800'", Unit.TOKENS, MONTH.cycle(), false);
    try (JdbcUsageStore store = open(NEVER)) {
      for (int i = 0; i < names.size(); i++) {
        new Ask(Account.tenant(names.get(i)), counter, 100, 100 - i, START).spendOn(store);
      }
    }

    JdbcUsageStore restarted = open(NEVER);
    assertThat(ready(restarted.largest(counter, 100, START))).map(Account::name).isEqualTo(names);
    for (int i = 0; i < names.size(); i++) {
      Statement statement = ready(restarted.read(Account.tenant(names.get(i)), START));
      assertThat(statement.total(counter)).isEqualTo(100 - i);
      assertThat(statement.plan()).isEqualTo("plan of " + names.get(i));
    }
    assertThat(ready(restarted.read(Account.admissionClass("acme"), START)).entries()).isEmpty();
  }

  @Test
  void aCommitInDoubtCountsOnce() {
    var faults = new Faults(database());
    JdbcUsageStore store = open(builder(faults.dataSource, OFTEN));
    var random = new Random(1);
    Ask ask = Ask.of("a", 1_000, 1);

    for (int calls = 1; calls <= 12; calls++) {
      var hold = (Answer.Hold) ready(store.hold(ask));
      faults.lostAnswers.set(1 + random.nextInt(4));
      faults.lostCommits.set(random.nextInt(2));
      hold.settle(_ -> 1);
      eventually(
          "the faults to pass",
          () -> faults.lostAnswers.get() == 0 && succeeds(store.read(ask.tenant(), START)));
      assertThat(ask.spentOn(store)).isEqualTo(calls);
    }
  }

  @Test
  void replicasThatStartTogetherLoseNoUpdate() {
    assertThatNoUpdateIsLost(database());
  }

  void assertThatNoUpdateIsLost(DataSource source) {
    List<CompletableFuture<Void>> replicas = new ArrayList<>();
    for (int replica = 0; replica < 3; replica++) {
      Runnable run =
          () -> {
            try (JdbcUsageStore store = builder(source, OFTEN).build()) {
              for (int call = 0; call < 60; call++) {
                Ask.of("t" + call % 20, 1_000, 1).spendOn(store);
              }
            }
          };
      replicas.add(CompletableFuture.runAsync(run, Thread::startVirtualThread));
    }
    replicas.forEach(CompletableFuture::join);

    JdbcUsageStore store = open(NEVER);
    assertThat(ready(store.read(Ask.ALL, START)).total(MONTH)).isEqualTo(180);
    assertThat(Ask.of("t7", 0, 0).spentOn(store)).isEqualTo(9);
  }

  @Test
  void aReplicaSeesOthersChargesAndOperatorsChangesWithinTwoIntervals() {
    JdbcUsageStore first = open(OFTEN);
    JdbcUsageStore second = open(OFTEN);
    Ask ask = Ask.of("a", 100, 50);
    assertThat(ask.spendOn(second)).isTrue();
    assertThat(ask.spendOn(first)).isTrue();
    eventually("both to be written", () -> ask.spentOn(first) == 100);

    LockSupport.parkNanos(3 * OFTEN.toNanos());
    assertThat(ask.spendOn(second)).isFalse();

    ready(first.reset(ask.tenant(), Set.of(MONTH)));
    LockSupport.parkNanos(3 * OFTEN.toNanos());
    assertThat(ask.spendOn(second)).isTrue();
  }

  @Test
  void whileTheDatabaseHangsOnlyKnownAccountsGoOnAndOnlyWithinTheirLimits() {
    var faults = new Faults(database());
    JdbcUsageStore store = open(builder(faults.dataSource, OFTEN).timeout(Duration.ofMillis(200)));
    Ask known = Ask.of("known", 100, 25);
    eventually("a first read", () -> succeeds(store.hold(Ask.of("known", 0, 1))));

    faults.thaw = new CompletableFuture<>();
    assertThatThrownBy(() -> Ask.of("new", 100, 1).spendOn(store))
        .hasMessageContaining("database is lost");
    assertThat(Stream.generate(() -> known.spendOn(store)).limit(6))
        .containsExactly(true, true, true, true, false, false);
    assertThat(store.reset(known.tenant(), Set.of(MONTH)).toCompletableFuture())
        .isCompletedExceptionally();

    faults.thaw.complete(true);
    JdbcUsageStore other = open(NEVER);
    eventually("the outage's charges", () -> known.spentOn(other) == 100);
  }

  @Test
  void afterTheGraceAllCallsAreRefusedUntilTheDatabaseIsBack() {
    var faults = new Faults(database());
    faults.refusing = true;
    JdbcUsageStore store =
        open(builder(faults.dataSource, OFTEN).outageGrace(Duration.ofMillis(50)));
    Ask ask = Ask.of("a", 1_000_000, 1);
    assertThat(succeeds(store.hold(ask))).isFalse();

    faults.refusing = false;
    eventually("the first connection", () -> succeeds(store.hold(ask)));
    faults.refusing = true;
    eventually("the end of the grace", () -> !succeeds(store.hold(ask)));
    faults.refusing = false;
    eventually("recovery", () -> succeeds(store.hold(ask)));
  }

  @Test
  void lapsedRowsAreDeletedAndOwnLimitsStay() {
    try (JdbcUsageStore store = open(NEVER)) {
      IntStream.range(0, 450)
          .mapToObj(i -> store.hold(Ask.of("t" + i, 10, 1)))
          .toList()
          .forEach(answer -> ((Answer.Hold) ready(answer)).settle(_ -> 1));
      ready(store.setLimits(Account.tenant("t1"), "", Map.of(MONTH, 5L)));
    }
    assertThat(select("SELECT COUNT(*) FROM llm_usage_accounts")).isEqualTo(451);

    JdbcUsageStore nextMonth = open(NEVER);
    assertThat(ready(nextMonth.read(Account.tenant("t1"), START + 31 * DAY)).ownLimits())
        .containsEntry(MONTH, 5L);
    eventually("pruning", () -> select("SELECT COUNT(*) FROM llm_usage_accounts") == 1);
    assertThat(select("SELECT COUNT(*) FROM llm_usage_amounts")).isOne();
  }

  @Test
  void oneReplicasWrongClockWipesNothingAndBlocksNobodyForLong() {
    long today = System.currentTimeMillis();
    var week = new Counter("", Unit.MONEY, Cycle.rolling(Duration.ofDays(7)), false);
    var honest = new Ask(Account.tenant("honest"), week, 10, 10, today);
    var unlucky = new Ask(Account.tenant("unlucky"), week, 10, 10, today);
    try (JdbcUsageStore store = open(NEVER)) {
      honest.spendOn(store);
    }
    for (long wrong : new long[] {DAY, today + 900 * DAY}) {
      try (JdbcUsageStore store = open(NEVER)) {
        honest.at(wrong).spentOn(store);
        unlucky.at(wrong).spendOn(store);
      }
    }

    assertThat(honest.spentOn(open(NEVER))).isEqualTo(10);
    assertThat(unlucky.spendOn(open(NEVER))).isFalse();
    assertThat(unlucky.at(today + 8 * DAY).spendOn(open(NEVER))).isTrue();
  }

  @Test
  void aLaterFormatIsRefusedAndAnUnknownCounterIsKept() throws SQLException {
    Ask ask = Ask.of("a", 10, 1);
    try (JdbcUsageStore store = open(NEVER)) {
      ask.spendOn(store);
    }
    update("UPDATE llm_usage_amounts SET counter_id = 'new', counter = 'PIXELS|day in UTC|'");
    try (JdbcUsageStore store = open(NEVER)) {
      assertThat(ask.spendOn(store)).isTrue();
    }
    assertThat(select("SELECT COUNT(*) FROM llm_usage_amounts")).isEqualTo(4);

    update("UPDATE llm_usage_format SET version = 2");
    assertThatIllegalStateException()
        .isThrownBy(() -> open(NEVER))
        .withMessageContaining("holds [2], but this version of bulkhead-jdbc knows only format 1");
  }

  @Test
  void replicasThatBurstAtOnceShareWhatIsLeft() {
    List<CompletionStage<Answer>> answers = new ArrayList<>();
    List<JdbcUsageStore> replicas = List.of(open(NEVER), open(NEVER), open(NEVER));
    for (int call = 0; call < 20; call++) {
      replicas.forEach(replica -> answers.add(replica.hold(Ask.of("a", 100, 10))));
    }

    assertThat(answers.stream().map(Views::ready).filter(Answer.Hold.class::isInstance))
        .hasSize(10);
  }

  @Test
  void anotherReplicasHoldCountsUntilItIsSettledOrItsLeaseEnds() throws SQLException {
    JdbcUsageStore first = open(OFTEN);
    JdbcUsageStore second = open(OFTEN);
    Ask ask = Ask.of("a", 100, 60);
    var hold = (Answer.Hold) ready(first.hold(ask));

    var denial = (Answer.Denial) ready(second.hold(ask));
    assertThat(denial.draws()).extracting(Draw::limit).contains(100L);
    assertThat(denial.statements().get(ask.tenant()).held()).containsEntry(Ask.MONTH, 60L);

    hold.settle(_ -> 5);
    eventually("the hold to end", () -> ready(second.hold(ask)) instanceof Answer.Hold);
    second.close();
    assertThat(ready(first.read(ask.tenant(), ask.now())).held()).containsEntry(Ask.MONTH, 60L);

    update("UPDATE llm_usage_amounts SET lapses_at = lapses_at - 31000 WHERE counter LIKE '~%'");
    eventually("the lease to end", () -> ask.spendOn(first));
    assertThat(ask.spentOn(first)).isEqualTo(65);
  }
}
