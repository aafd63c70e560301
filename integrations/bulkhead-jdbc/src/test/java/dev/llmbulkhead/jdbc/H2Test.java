package dev.llmbulkhead.jdbc;

import static dev.llmbulkhead.jdbc.Views.ready;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.llmbulkhead.usage.store.Answer;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import javax.sql.DataSource;
import org.h2.jdbcx.JdbcConnectionPool;
import org.junit.jupiter.api.Test;

/** The second dialect, and what no database bears on. */
class H2Test extends OnDatabase {
  private static final JdbcConnectionPool POOL =
      JdbcConnectionPool.create("jdbc:h2:mem:usage;DB_CLOSE_DELAY=-1", "", "");

  @Override
  DataSource database() {
    return POOL;
  }

  @Test
  void anIdleStoreHasWrittenAllAndKeepsNoThreadOrConnection() {
    Ask.of("a", 10, 7).spendOn(open(OFTEN));

    eventually(
        "the threads to end",
        () ->
            Thread.getAllStackTraces().keySet().stream()
                .noneMatch(t -> t.getName().equals("llm-bulkhead-jdbc")));
    assertThat(POOL.getActiveConnections()).isZero();
    assertThat(select("SELECT MIN(amount) FROM llm_usage_amounts")).isEqualTo(7);
  }

  @Test
  void aHoldOutlivesItsAccountsPlaceInMemory() {
    JdbcUsageStore store = open(builder(POOL, OFTEN).outageGrace(Duration.ZERO));
    Ask ask = Ask.of("a", 100, 60);
    Ask.of("a", 100, 10).spendOn(store);
    var hold = (Answer.Hold) ready(store.hold(ask));
    ask.spentOn(store);
    LockSupport.parkNanos(3 * OFTEN.toNanos());
    store.forget(Ask.START);

    assertThat(ask.spendOn(store)).isFalse();
    hold.settle(_ -> 30);
    assertThat(ask.spendOn(store)).isTrue();
    assertThat(ask.spentOn(store)).isEqualTo(100);
  }

  @Test
  void whatDependsOnAStageMayWaitForTheStore() {
    JdbcUsageStore store = open(NEVER);
    Ask ask = Ask.of("a", 10, 1);

    long spent = ready(store.hold(ask).thenApply(_ -> ask.spentOn(store)));
    assertThat(spent).isZero();
  }

  @Test
  void aClosedStoreRefusesCallsButWritesThoseThatWereRunning() {
    JdbcUsageStore store = open(OFTEN);
    Ask ask = Ask.of("a", 10, 3);
    var hold = (Answer.Hold) ready(store.hold(ask));
    store.close();

    assertThat(succeeds(store.hold(ask))).isFalse();
    hold.settle(_ -> 3);
    JdbcUsageStore other = open(NEVER);
    eventually("the last charge", () -> ask.spentOn(other) == 3);
  }

  @Test
  void badSettingsAreRefusedByName() {
    JdbcUsageStore.Builder builder = JdbcUsageStore.builder(POOL);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder.tablePrefix("a; DROP"))
        .withMessageStartingWith("tablePrefix is");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder.writeInterval(Duration.ZERO))
        .withMessage("writeInterval is PT0S, but must be from 1 ms to a day");
  }
}
