package dev.llmbulkhead.jdbc;

import static dev.llmbulkhead.jdbc.Views.ready;
import static java.lang.System.Logger.Level.WARNING;

import dev.llmbulkhead.jdbc.WriteBehind.Need;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.UsageStore;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Draw;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import javax.sql.DataSource;

/**
 * Keeps usage in PostgreSQL or H2. Calls are decided in memory, and written behind.
 *
 * <p>One replica is exact. If it is killed, it loses the charges of its last {@linkplain
 * Builder#writeInterval write interval} and of its running calls. Replicas see each other's holds,
 * and agree through the database on each call that is near a limit. An idle store has no thread and
 * no connection.
 *
 * <p>Give all of an application's bulkheads the same store, and {@link #close} it before its {@code
 * DataSource}.
 *
 * <p>A call waits for a read only if its tenant, class or bulkhead was not read in the last two
 * write intervals. Grants, resets and a tenant's own limits are written at once. Memory holds only
 * the accounts in use, and at most 50,000.
 *
 * <h2>Bounds</h2>
 *
 * <p>One replica is exact. However slow the database is, until it counts as lost no call is
 * admitted while one of its accounts has a charge that has waited two intervals.
 *
 * <table>
 * <caption>What each event costs</caption>
 * <tr><th>Event <th>What is lost or overshot, for each account
 * <tr><td>A replica is killed <td>Its running calls, and its charges of one interval and one
 *     write. At most, those of two intervals. Its holds count for 30 seconds more.
 * <tr><td>Several replicas serve one account <td>Between two reads, each takes up to a sixteenth
 *     of what is left on its own. Beyond that a call waits for one transaction, which shows every
 *     replica's holds. So the overshoot is at most what the others took on their own in the last
 *     four intervals. While the database is lost, each decides alone.
 * <tr><td>A commit's answer is lost <td>Nothing. A batch that is sent again is counted once.
 * </table>
 *
 * <h2>When the database is lost</h2>
 *
 * <ul>
 *   <li>Accounts that were read within the grace go on under their limits, and their charges are
 *       written when the database is back. Until then the intervals above stretch to the grace.
 *   <li>All other calls are refused at once, with the constraint {@code USAGE_OUTAGE}. A warning is
 *       logged with the cause.
 *   <li>Questions about usage, and changes to it, throw. A change that was under way may still take
 *       effect, so look before you repeat a grant.
 *   <li>If the data is gone, the tables are made anew and all counts start from zero.
 * </ul>
 *
 * <h2>The tables</h2>
 *
 * <p>The store creates four tables when it is built. If its user may not, run {@code
 * dev/llmbulkhead/jdbc/schema.sql} from this jar yourself. The format is 1, and a store refuses a
 * later one. The SQL does not suit MySQL. Names may be any text. A store that is in use deletes
 * lapsed rows each minute, but only those that have also lapsed by the database's clock.
 */
public final class JdbcUsageStore implements UsageStore, AutoCloseable {
  /** So few views are not worth a timer. */
  private static final int FEW = 1_000;

  private final Database database;
  private final Settings settings;
  private final WriteBehind writer;
  private final UsageStore memory;

  private JdbcUsageStore(Database database, Settings settings) {
    this.database = database;
    this.settings = settings;
    writer = new WriteBehind(database, settings);
    memory = writer.views.memory;
  }

  /** Returns a store with the default settings; see {@link Builder#build}. */
  public static JdbcUsageStore of(DataSource dataSource) {
    return builder(dataSource).build();
  }

  /** Starts a store on a pool, from which it takes a connection for each transaction. */
  public static Builder builder(DataSource dataSource) {
    return new Builder(dataSource);
  }

  /** The settings of a store. */
  public static final class Builder {
    private static final Duration LONGEST = Duration.ofDays(1);

    private final DataSource dataSource;
    private Duration writeInterval = Duration.ofMillis(250);
    private Duration timeout = Duration.ofSeconds(2);
    private Duration outageGrace = Duration.ofMinutes(1);
    private String tablePrefix = Sql.DEFAULT_PREFIX;

    private Builder(DataSource dataSource) {
      this.dataSource = Objects.requireNonNull(dataSource, "dataSource");
    }

    /** Sets how long a charge waits to be written. The default is 250 ms. */
    public Builder writeInterval(Duration interval) {
      writeInterval = within("writeInterval", interval, Duration.ofMillis(1));
      return this;
    }

    /**
     * Sets how long a transaction may take before the database counts as lost. The default is 2 s.
     */
    public Builder timeout(Duration timeout) {
      this.timeout = within("timeout", timeout, Duration.ofMillis(1));
      return this;
    }

    /**
     * Sets for how long after an account was last read its calls are still decided, while the
     * database is lost. Other calls are refused. The default is a minute.
     */
    public Builder outageGrace(Duration grace) {
      outageGrace = within("outageGrace", grace, Duration.ZERO);
      return this;
    }

    /** Sets the start of the tables' names. The default is {@code llm_usage_}. */
    public Builder tablePrefix(String prefix) {
      if (!Objects.requireNonNull(prefix, "tablePrefix").matches("[A-Za-z_]\\w{0,39}")) {
        throw new IllegalArgumentException(
            "tablePrefix is \"%s\", but must be up to 40 letters, digits and _, and not start with a digit"
                .formatted(prefix));
      }
      tablePrefix = prefix;
      return this;
    }

    private static Duration within(String setting, Duration value, Duration least) {
      if (Objects.requireNonNull(value, setting).compareTo(least) < 0
          || value.compareTo(LONGEST) > 0) {
        throw new IllegalArgumentException(
            "%s is %s, but must be from %d ms to a day"
                .formatted(setting, value, least.toMillis()));
      }
      return value;
    }

    /**
     * Returns the store, after creating its tables if they are missing. If no connection can be
     * had, it logs that, and refuses calls until one can.
     *
     * @throws IllegalStateException if the tables cannot be created, or are of a later format
     */
    public JdbcUsageStore build() {
      var database = new Database(dataSource, tablePrefix);
      try {
        database.prepare();
      } catch (Database.Unreachable e) {
        WriteBehind.LOG.log(WARNING, "The usage store cannot reach its database yet", e);
      } catch (SQLException e) {
        throw new IllegalStateException(
            "The usage store cannot use or create its tables, %s*: %s"
                .formatted(tablePrefix, e.getMessage()),
            e);
      }
      return new JdbcUsageStore(database, new Settings(writeInterval, timeout, outageGrace));
    }
  }

  @Override
  public CompletionStage<Answer> hold(Demand demand) {
    writer.now = demand.now();
    // A tenant's own limits change only its own draws, and its account is always read.
    Set<Account> accounts = new HashSet<>();
    accounts.add(demand.tenant());
    demand.draws(Map.of()).forEach(draw -> accounts.add(draw.account()));
    return writer
        .when(accounts, Need.RECENT, () -> confirmed(decide(demand, accounts), demand, accounts))
        .thenCompose(answer -> answer);
  }

  /**
   * Near a limit, a hold is written under its accounts' locks, and the call is decided anew with
   * what that read back. Of two replicas that do so, the later one sees the other's hold.
   */
  private CompletionStage<Answer> confirmed(Answer answer, Demand demand, Set<Account> accounts) {
    Set<Account> tight = new HashSet<>();
    if (answer instanceof NotedHold hold) {
      for (Draw draw : hold.draws()) {
        if (writer.views.takesMuch(draw, demand.now())) {
          tight.add(draw.account());
        }
      }
      if (!tight.isEmpty()) {
        Supplier<Answer> anew =
            () -> {
              hold.settle(unit -> 0);
              return decide(demand, accounts);
            };
        // In an outage the first answer stands, as its views were within the grace.
        return writer.when(tight, Need.CURRENT, anew).exceptionally(lost -> answer);
      }
    }
    return CompletableFuture.completedFuture(answer);
  }

  private Answer decide(Demand demand, Set<Account> accounts) {
    var net = new NetDemand(demand, writer.views);
    Answer answer = ready(memory.hold(net));
    accounts.forEach(writer.backlog::use);
    if (answer instanceof Answer.Denial denial) {
      return net.restored(denial);
    }
    var hold = (Answer.Hold) answer;
    if (demand.isTrial()) {
      return hold;
    }
    String plan = demand.plan();
    for (Draw draw : hold.draws()) {
      Changes changes = note(draw, draw.spend());
      if (plan != null && draw.account().equals(demand.tenant())) {
        changes.setPlan(plan);
      }
    }
    return new NotedHold(hold);
  }

  private Changes note(Draw draw, long amount) {
    Changes changes = writer.backlog.use(draw.account());
    changes.add(new Entry(draw.counter(), draw.lapsesAt(), amount));
    return changes;
  }

  /** A hold in memory, whose charges also go to the backlog. */
  private final class NotedHold implements Answer.Hold {
    private final Answer.Hold inMemory;
    private boolean settled;

    NotedHold(Answer.Hold inMemory) {
      this.inMemory = inMemory;
    }

    @Override
    public List<Draw> draws() {
      return inMemory.draws();
    }

    @Override
    public void settle(ToLongFunction<Unit> cost) {
      writer.locked(
          () -> {
            if (!settled) {
              settled = true;
              inMemory.settle(cost);
              draws()
                  .forEach(
                      draw -> note(draw, cost.applyAsLong(draw.counter().unit()) - draw.spend()));
            }
            return this;
          });
    }
  }

  @Override
  public CompletionStage<Statement> read(Account account, long now) {
    writer.now = now;
    return writer.when(Set.of(account), Need.CURRENT, () -> writer.views.statement(account, now));
  }

  @Override
  public CompletionStage<Void> add(Account account, List<Entry> entries) {
    return writer.writeThrough(
        account,
        changes -> {
          ready(memory.add(account, entries));
          entries.forEach(changes::add);
        });
  }

  @Override
  public CompletionStage<Void> reset(Account account, Set<Counter> counters) {
    return writer.writeThrough(
        account,
        changes -> {
          ready(memory.reset(account, counters));
          changes.reset(counters);
        });
  }

  @Override
  public CompletionStage<Void> setLimits(Account tenant, String scope, Map<Counter, Long> limits) {
    return writer.writeThrough(
        tenant,
        changes -> {
          ready(memory.setLimits(tenant, scope, limits));
          changes.setLimits(scope, limits);
        });
  }

  @Override
  public CompletionStage<List<Account>> largest(Counter counter, int count, long now) {
    // It reads every tenant's rows, so it has a connection of its own and holds up no call.
    return writer
        .flush(Need.CURRENT)
        .thenApplyAsync(
            written -> {
              try {
                return database.largest(counter, count, now);
              } catch (SQLException e) {
                throw new CompletionException(e);
              }
            },
            writer.threads)
        .orTimeout(1, TimeUnit.MINUTES);
  }

  @Override
  public long forget(long now) {
    int views = writer.dropOldViews();
    memory.forget(now);
    return views < FEW
        ? Long.MAX_VALUE
        : now + TimeUnit.NANOSECONDS.toMillis(settings.usableNanos());
  }

  /**
   * Writes what is not yet written, and refuses further calls. It logs a warning if that fails.
   * Calls that are still running are written when they end, if the JVM and the pool last that long.
   */
  @Override
  public void close() {
    try {
      writer.close().join();
    } catch (CompletionException e) {
      WriteBehind.LOG.log(
          WARNING, "The usage store was closed with charges not written", e.getCause());
    }
  }
}
