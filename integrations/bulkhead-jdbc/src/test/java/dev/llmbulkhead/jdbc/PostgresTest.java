package dev.llmbulkhead.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.zaxxer.hikari.HikariDataSource;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.Usage;
import java.io.BufferedReader;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.postgresql.ds.PGSimpleDataSource;

@EnabledIf(value = "dev.llmbulkhead.jdbc.Postgres#isWanted", disabledReason = Postgres.MISSING)
class PostgresTest extends OnDatabase {
  private static Postgres server;
  private static HikariDataSource pool;

  @BeforeAll
  static void start() throws IOException {
    server = new Postgres();
    pool = pool(server.url());
  }

  @AfterAll
  static void stop() throws IOException {
    if (server != null) {
      pool.close();
      server.close();
    }
  }

  @Override
  DataSource database() {
    return pool;
  }

  private static PGSimpleDataSource unpooled() {
    var source = new PGSimpleDataSource();
    source.setUrl(server.url());
    return source;
  }

  private record Application(JdbcUsageStore store, LlmBulkhead bulkhead) implements AutoCloseable {
    static Application start(DataSource dataSource) {
      JdbcUsageStore store = JdbcUsageStore.of(dataSource);
      LlmBulkhead bulkhead =
          LlmBulkhead.builder("gpt-4o", 500)
              .tenantSpend(SpendLimit.perMonth(new BigDecimal("25")))
              .usageStore(store)
              .fairQueue(10_000)
              .build();
      return new Application(store, bulkhead);
    }

    /** Holds 16 cents and costs 4, unless it is refused. */
    Optional<Rejection> call(String tenant) {
      var request = LlmRequest.builder().user("Hello").maxTokens(16_000).build();
      try {
        bulkhead.run(
            request,
            CallOptions.defaults().withTenant(tenant),
            call -> call.reportUsage(TokenUsage.of(4, 3_999)));
        return Optional.empty();
      } catch (BulkheadRejectedException e) {
        return Optional.of(e.rejection());
      }
    }

    @Override
    public void close() {
      bulkhead.close();
      store.close();
    }
  }

  @Test
  void aBulkheadGivesATenantItsWholeMonthOnceAcrossARestart() {
    var served = new AtomicInteger();
    try (var first = Application.start(pool);
        var callers = Executors.newVirtualThreadPerTaskExecutor()) {
      Runnable caller =
          () -> {
            while (first.call("acme").isEmpty()) {
              served.incrementAndGet();
            }
          };
      Stream.generate(() -> caller).limit(500).forEach(callers::execute);
    }
    // One more would not leave room for its hold.
    assertThat(served).hasValue(621);

    var faults = new Faults(pool);
    try (var second = Application.start(faults.dataSource)) {
      Usage usage = second.bulkhead.usage();
      assertThat(second.call("acme")).map(Rejection::reason).contains(RejectReason.SPEND_LIMIT);
      assertThat(usage.largest(Unit.MONEY, 5))
          .map(Balance::used)
          .containsExactly(new BigDecimal("24.84"));
      usage.grant(Account.tenant("acme"), Unit.MONEY, BigDecimal.ONE);
      assertThat(second.call("acme")).isEmpty();

      faults.refusing = true;
      assertThat(second.call("new"))
          .flatMap(Rejection::constraint)
          .contains(Constraint.USAGE_OUTAGE);
      assertThat(second.call("acme")).isEmpty();
    }
  }

  @Test
  void aKilledReplicaLosesOnlyItsLastMoments() throws IOException {
    Process replica =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                ReplicaMain.class.getName(),
                server.url(),
                prefix)
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    long ended = 0;
    try (BufferedReader lines = replica.inputReader()) {
      while (lines.readLine() != null) {
        if (++ended == 470) {
          // Unlike the process's own method, this leaves its output open.
          replica.toHandle().destroyForcibly();
        }
      }
    } finally {
      replica.destroyForcibly();
    }

    // However slow the writes are, no call is admitted over a charge that is two intervals overdue.
    long mostLost = 2 * ReplicaMain.INTERVAL.dividedBy(ReplicaMain.BETWEEN_CALLS) + 1;
    long kept = ReplicaMain.CALL.spentOn(open(NEVER));
    System.out.printf(
        "Of %d calls, kill -9 lost %d; the bound is %d%n", ended, ended - kept, mostLost);
    assertThat(ended).isGreaterThanOrEqualTo(470);
    assertThat(kept).isBetween(ended - mostLost, ended + 1);
  }

  @Test
  void twoReplicasOvershootByNoMoreThanTheOthersLastFourIntervals() {
    Duration interval = Duration.ofMillis(20);
    Duration betweenCalls = Duration.ofMillis(2);
    Ask ask = Ask.of("a", 600, 1);
    List<CompletableFuture<Long>> replicas =
        Stream.of(open(interval), open(interval))
            .map(
                store ->
                    CompletableFuture.supplyAsync(
                        () -> {
                          long admitted = 0;
                          for (; ask.spendOn(store); admitted++) {
                            LockSupport.parkNanos(betweenCalls.toNanos());
                          }
                          store.close();
                          return admitted;
                        },
                        task -> Thread.ofPlatform().start(task)))
            .toList();
    long admitted = replicas.stream().mapToLong(CompletableFuture::join).sum();

    System.out.printf("Two replicas admitted %d calls under a limit of 600%n", admitted);
    assertThat(admitted).isBetween(600L, 600 + 4 * interval.dividedBy(betweenCalls) + 2);
    assertThat(ask.spentOn(open(NEVER))).isEqualTo(admitted);
  }

  @Test
  void chargesMadeWhileTheServerIsDownAreWrittenWhenItIsBack() throws IOException {
    JdbcUsageStore store = open(builder(unpooled(), OFTEN));
    Ask ask = Ask.of("a", 100, 40);
    assertThat(ask.spendOn(store)).isTrue();

    server.crash();
    try {
      assertThat(succeeds(store.hold(Ask.of("new", 100, 1)))).isFalse();
      assertThat(ask.spendOn(store)).isTrue();
      assertThat(ask.spendOn(store)).isFalse();
    } finally {
      server.start();
      pool.getHikariPoolMXBean().softEvictConnections();
    }

    eventually("recovery", () -> succeeds(store.read(ask.tenant(), Ask.START)));
    assertThat(ask.spentOn(store)).isEqualTo(80);
    assertThat(ask.spentOn(open(NEVER))).isEqualTo(80);
  }

  @Test
  void aPoolWithStricterIsolationAndNoAutoCommitLosesNoUpdate() {
    try (HikariDataSource strict = pool(server.url())) {
      strict.setTransactionIsolation("TRANSACTION_REPEATABLE_READ");
      strict.setAutoCommit(false);
      assertThatNoUpdateIsLost(strict);
    }
  }

  @Test
  void aUserWhoCannotCreateTablesIsToldSoAndCanUseAnothers() throws SQLException {
    update("CREATE USER clerk");
    update("REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    PGSimpleDataSource clerk = unpooled();
    clerk.setUser("clerk");
    assertThatIllegalStateException()
        .isThrownBy(() -> open(builder(clerk, NEVER)))
        .withMessageContainingAll("cannot use or create its tables", "permission denied");

    JdbcUsageStore owner = open(NEVER);
    update("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO clerk");
    try (JdbcUsageStore store = open(builder(clerk, NEVER))) {
      Ask.of("a", 10, 3).spendOn(store);
    }
    assertThat(Ask.of("a", 10, 3).spentOn(owner)).isEqualTo(3);
  }
}
