package dev.llmbulkhead.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.store.Counter;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import javax.sql.DataSource;

/** The store's transactions. All of them block, and may be repeated after any failure. */
final class Database {
  private static final int FORMAT = 1;
  private static final int TRIES = 8;
  private static final int PRUNED_AT_ONCE = 200;

  /** A statement may wait out another replica's {@link #FREE_LOCKS_OF_THE_LOST}. */
  private static final Duration LONGEST_STATEMENT = Duration.ofSeconds(10);

  private static final Duration LONGEST_RANKING = Duration.ofSeconds(30);

  /** Far longer than a replica could stay in doubt of a commit. */
  private static final Duration WRITERS_KEPT = Duration.ofDays(90);

  /** A replica that is frozen or cut off in mid-write would otherwise keep its locks for hours. */
  private static final String FREE_LOCKS_OF_THE_LOST =
      "SET LOCAL idle_in_transaction_session_timeout = '5s'";

  /** Says that no connection could be had, as opposed to a statement failing. */
  static final class Unreachable extends SQLException {
    private static final long serialVersionUID = 1;

    Unreachable(SQLException cause) {
      super(cause.getMessage(), cause.getSQLState(), cause);
    }
  }

  @FunctionalInterface
  private interface Work<T> {
    T run(Sql sql) throws SQLException;
  }

  private final DataSource source;
  private final String prefix;
  private final String writer = UUID.randomUUID().toString();

  /** False after a failure, since the database that comes back may be another. */
  private volatile boolean prepared;

  /** The database's time, less this JVM's monotonic clock. */
  private volatile long clockOffset;

  Database(DataSource source, String prefix) {
    this.source = source;
    this.prefix = prefix;
  }

  /** Creates the tables unless they are there, and checks their format. */
  void prepare() throws SQLException {
    List<Integer> formats;
    try {
      formats = transact(LONGEST_STATEMENT, this::formats);
    } catch (Unreachable e) {
      throw e;
    } catch (SQLException noTables) {
      formats = List.of();
    }
    for (int tries = 1; formats.isEmpty(); tries++) {
      try {
        formats = transact(LONGEST_STATEMENT, this::createTables);
      } catch (SQLException e) {
        // Replicas that start together race to create them, and each database fails that in its own
        // way.
        if (tries == TRIES || e instanceof Unreachable) {
          throw e;
        }
      }
    }
    if (!formats.equals(List.of(FORMAT))) {
      throw new SQLException(
          "The table %sformat holds %s, but this version of bulkhead-jdbc knows only format %d"
              .formatted(prefix, formats, FORMAT));
    }
    prepared = true;
  }

  private List<Integer> formats(Sql sql) throws SQLException {
    readClock(sql);
    return sql.query("SELECT version FROM llm_usage_format", List.of(), row -> row.getInt(1));
  }

  private List<Integer> createTables(Sql sql) throws SQLException {
    try (InputStream schema =
        Objects.requireNonNull(Database.class.getResourceAsStream("schema.sql"))) {
      for (String statement : new String(schema.readAllBytes(), UTF_8).split(";", -1)) {
        if (!statement.isBlank()) {
          sql.update(statement);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return formats(sql);
  }

  private void readClock(Sql sql) throws SQLException {
    OffsetDateTime now =
        sql.query(
                "SELECT CURRENT_TIMESTAMP",
                List.of(),
                row -> row.getObject(1, OffsetDateTime.class))
            .getFirst();
    clockOffset = now.toInstant().toEpochMilli() - System.nanoTime() / 1_000_000;
  }

  /** Writes a batch unless it has been written, and reads its accounts. */
  Batch.Reply exchange(Batch batch, long bulkheadNow) throws SQLException {
    // A pool may hand out one dead connection, and that is no outage.
    for (boolean first = true; ; first = false) {
      try {
        if (!prepared) {
          prepare();
        }
        return transact(LONGEST_STATEMENT, sql -> exchange(sql, batch, bulkheadNow));
      } catch (SQLException e) {
        prepared = false;
        if (!first || e instanceof Unreachable) {
          throw e;
        }
      }
    }
  }

  private Batch.Reply exchange(Sql sql, Batch batch, long bulkheadNow) throws SQLException {
    var rows = new Rows(sql, writer);
    var changes = new HashMap<>(batch.accounts());
    changes.values().removeIf(Changes::isEmpty);
    if (!changes.isEmpty() || batch.prunes()) {
      limitLocking(sql);
    }
    if (batch.prunes()) {
      readClock(sql);
    }
    var clocks = new Clocks(bulkheadNow, System.nanoTime() / 1_000_000 + clockOffset);
    if (!changes.isEmpty() && !claim(sql, batch.number(), clocks.database())) {
      changes.clear();
    }
    List<Account> lapsed = batch.prunes() ? findLapsed(sql, clocks) : List.of();
    lapsed.forEach(account -> changes.putIfAbsent(account, new Changes()));

    var sheets = new HashMap<>(rows.write(changes, clocks));
    sheets.keySet().retainAll(batch.accounts().keySet());
    Map<Account, Sheet> read =
        rows.read(
            batch.accounts().keySet().stream()
                .filter(account -> !sheets.containsKey(account))
                .toList());
    sheets.putAll(read);

    // An account that these entries block makes no call, and so no write that would move them.
    var blocked = new HashMap<Account, Changes>();
    read.forEach(
        (account, sheet) -> {
          if (!sheet.fromTheFuture(clocks).isEmpty()) {
            blocked.put(account, new Changes());
          }
        });
    sheets.putAll(rows.write(blocked, clocks));
    sheets.values().forEach(sheet -> sheet.sumHolds(writer, clocks.database()));
    return new Batch.Reply(sheets, lapsed.size() == PRUNED_AT_ONCE);
  }

  private static void limitLocking(Sql sql) throws SQLException {
    if (sql.connection().getMetaData().getDatabaseProductName().equals("PostgreSQL")) {
      // The row locks are enough. At a stricter level, busy replicas would fail each other's
      // writes.
      sql.update("SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
      sql.update(FREE_LOCKS_OF_THE_LOST);
    }
  }

  /**
   * Notes that a batch is being written, or returns false if it has been. An earlier try that is
   * still open holds the row, so this waits to see how that ends.
   */
  private boolean claim(Sql sql, long batch, long now) throws SQLException {
    String advance =
        "UPDATE llm_usage_writers SET batch = ?, written_at = ? WHERE id = ? AND batch < ?";
    if (sql.update(advance, batch, now, writer, batch) > 0) {
      return true;
    }
    String written = "SELECT id FROM llm_usage_writers WHERE id = ? AND batch >= ?";
    if (!sql.query(written, List.of(writer, batch), row -> row.getString(1)).isEmpty()) {
      return false;
    }
    sql.update(
        "INSERT INTO llm_usage_writers (id, batch, written_at) VALUES (?, ?, ?)",
        writer,
        batch,
        now);
    return true;
  }

  private List<Account> findLapsed(Sql sql, Clocks clocks) throws SQLException {
    sql.update(
        "DELETE FROM llm_usage_writers WHERE written_at < ?",
        clocks.earlier() - WRITERS_KEPT.toMillis());
    return new Rows(sql, writer).lapsedBy(clocks.earlier(), PRUNED_AT_ONCE);
  }

  List<Account> largest(Counter counter, int count, long now) throws SQLException {
    return transact(LONGEST_RANKING, sql -> new Rows(sql, writer).largest(counter, count, now));
  }

  private <T> T transact(Duration longestStatement, Work<T> work) throws SQLException {
    try (Connection connection = connect()) {
      int timeout = connection.getNetworkTimeout();
      boolean autoCommit = connection.getAutoCommit();
      connection.setNetworkTimeout(Runnable::run, (int) longestStatement.toMillis());
      connection.setAutoCommit(false);
      // Not every pool puts a connection back as it was. Auto-commit would commit half a batch, so
      // the rollback comes first; after a commit it has nothing to send.
      try (Undo restore =
          () -> {
            connection.rollback();
            connection.setAutoCommit(autoCommit);
            connection.setNetworkTimeout(Runnable::run, timeout);
          }) {
        return commit(new Sql(connection, prefix), work);
      }
    }
  }

  private interface Undo extends AutoCloseable {
    @Override
    void close() throws SQLException;
  }

  private static <T> T commit(Sql sql, Work<T> work) throws SQLException {
    for (int tries = 1; ; tries++) {
      try {
        T result = work.run(sql);
        sql.connection().commit();
        return result;
      } catch (SQLException e) {
        if (tries == TRIES || !lostRace(e)) {
          throw e;
        }
        sql.connection().rollback();
      }
    }
  }

  /** A duplicate key, a deadlock or a stale snapshot. */
  private static boolean lostRace(SQLException e) {
    return Objects.requireNonNullElse(e.getSQLState(), "").matches("23505|40...");
  }

  private Connection connect() throws Unreachable {
    try {
      return source.getConnection();
    } catch (SQLException e) {
      throw new Unreachable(e);
    }
  }
}
