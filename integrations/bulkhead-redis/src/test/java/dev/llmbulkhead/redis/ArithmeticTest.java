package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedTerms;
import dev.llmbulkhead.simulator.SimulatedTime;
import io.lettuce.core.ScriptOutputType;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the core, the share of an outage and the script to the same rate arithmetic. */
@ExtendWith(NeedsServer.class)
class ArithmeticTest {
  /** The core adds a moment to a window, for calls that arrive closer than they left. */
  private static final double TOLERANCE = 0.3;

  @AutoClose private static Server server;

  @BeforeAll
  static void startServer() {
    server = new Server();
  }

  /** One copy of the arithmetic. */
  private interface Copy {
    /** Returns the wait for a call. If there is none, it runs, and is settled at {@code used}. */
    Duration call(Duration time, long reserved, long used);
  }

  /**
   * A step is {@code second:reserved/used=wait}, in tokens and seconds. Without {@code /used} a
   * call uses what it reserved, and without {@code =wait} it runs.
   */
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a bucket refills steadily     | steady | TOKENS   | 600 | PT1M | 600 | 0:600 0:100=10 5:100=5 10:100 10:10=1
          a bucket holds only its burst | steady | TOKENS   | 600 | PT1M | 100 | 900:100 900:50=5
          above the burst is debt       | steady | TOKENS   | 600 | PT1M | 100 | 0:10 0:400=1 1:400 1:100=40
          a refund comes back at once   | steady | TOKENS   | 600 | PT1M | 600 | 0:600/200 0:400 0:10=1
          an overrun is debt            | steady | TOKENS   | 600 | PT1M | 600 | 0:100/900 0:10=31 31:10
          debt is at most one period    | steady | TOKENS   | 600 | PT1M | 600 | 0:1/9000000 0:10=61 61:10
          a day is a hard cap           | steady | TOKENS   | 600 | P1D  | 600 | 0:600 43200:1=43200 86401:600
          requests cost one each        | steady | REQUESTS | 2   | PT1M | 2   | 0:500 0:9/0 0:1=30 30:1
          a window returns each charge  | window | TOKENS   | 600 | PT1M | 600 | 0:400 20:200 30:100=30 30:500=50 61:400 61:1=19
          a window takes refunds        | window | TOKENS   | 600 | PT1M | 600 | 0:600/100 1:500 2:100=58
          a window's debt ends with it  | window | TOKENS   | 600 | PT1M | 600 | 0:1/9000000 10:1=50 61:600
          """)
  void allThreeAgreeWithTheTable(
      String what,
      String refill,
      Meter meter,
      long amount,
      Duration period,
      long burst,
      String steps) {
    var rule =
        new ChargingRule(
            ChargingRule.Basis.INPUT_PLUS_CAP,
            true,
            false,
            1,
            refill.equals("window") ? ChargingRule.Refill.WINDOWED : ChargingRule.Refill.CONTINUOUS,
            Duration.ofMinutes(1),
            0);
    Quota quota = Quota.of(rule).limit(meter, amount, period, burst);
    SharedTerms terms = termsOf(quota);

    Map.of("the core", core(quota), "the share", share(terms), "the script", new Scripted(terms))
        .forEach(
            (name, copy) -> {
              for (String step : steps.split(" ", -1)) {
                String[] figures = step.split("[:/=]", -1);
                long reserved = Long.parseLong(figures[1]);
                long used = step.contains("/") ? Long.parseLong(figures[2]) : reserved;
                double wait = step.contains("=") ? Long.parseLong(figures[figures.length - 1]) : 0;
                Duration got =
                    copy.call(Duration.ofSeconds(Long.parseLong(figures[0])), reserved, used);
                assertThat((double) got.toNanos() / 1e9)
                    .as("%s at %s", name, step)
                    .isCloseTo(wait, within(wait == 0 ? 0 : TOLERANCE));
              }
            });
  }

  private static BulkheadBuilder builder(Quota quota) {
    return LlmBulkhead.builder("gpt-4o", 1).name("arithmetic").quota(quota);
  }

  /** Returns the allowances that the core hands to a store. */
  private static SharedTerms termsOf(Quota quota) {
    var given = new AtomicReference<SharedTerms>();
    RedisLimits store = RedisLimits.of(server.client()).withKeyPrefix(UUID.randomUUID().toString());
    builder(quota)
        .shareLimits(
            (name, terms, listener) -> {
              given.set(terms);
              return store.open(name, terms, listener);
            })
        .build()
        .close();
    return given.get();
  }

  private static Copy core(Quota quota) {
    var clock = new SimulatedTime();
    LlmBulkhead bulkhead = builder(quota).timeSource(clock).build();
    return (time, reserved, used) -> {
      clock.advance(time.minus(clock.elapsed()));
      Admission admission =
          bulkhead.acquire(
              Fleet.REQUEST, CallOptions.defaults().withReservation(Reservation.of(reserved, 0)));
      if (admission instanceof Permit permit) {
        permit.release(TokenUsage.of(used, 0));
        return Duration.ZERO;
      }
      return ((Rejection) admission).retryAfter().orElseThrow();
    };
  }

  private static Copy share(SharedTerms terms) {
    var share = new Share(terms, 1, 0, QuotaCost.NONE);
    return (time, reserved, used) -> {
      Gate.Demand demand = BareGate.demand(reserved, Gate.Patience.NONE);
      Gate.Denial denial = share.check(demand, new Holdings(), time.toNanos());
      if (denial != null) {
        return denial.quotaDelay();
      }
      share.book(demand.cost(), time.toNanos());
      share.book(new QuotaCost(0, used - reserved, 0, 0), time.toNanos());
      return Duration.ZERO;
    };
  }

  /** Runs the real script on a clock of the test's. */
  private static final class Scripted implements Copy {
    private static final String CLOCK =
        """
        local server = redis
        local redis = {pcall = server.pcall, call = function(command, ...)
          return command == 'TIME' and {seconds, 0} or server.call(command, ...)
        end}
        """;
    private static final long LEASE = Duration.ofDays(1_000).toNanos();

    private final byte[][] key = {UUID.randomUUID().toString().getBytes(UTF_8)};
    private final Holdings holdings = new Holdings();
    private long seq;

    Scripted(SharedTerms terms) {
      run(Duration.ZERO, Exchange.Kind.JOIN, List.of(), new StoredTerms(terms, null));
    }

    @Override
    public Duration call(Duration time, long reserved, long used) {
      Gate.Demand demand = BareGate.demand(reserved, Gate.Patience.NONE);
      var ask = new Exchange.Ask(demand, new CompletableFuture<>(), 0);
      Reply reply = run(time, Exchange.Kind.STEP, List.of(ask), null);
      if (reply.denials[0] != null) {
        return reply.denials[0].quotaDelay();
      }
      holdings.settle(reply.now, new QuotaCost(0, used - reserved, 0, 0));
      run(time, Exchange.Kind.STEP, List.of(), null);
      return Duration.ZERO;
    }

    private Reply run(
        Duration time, Exchange.Kind kind, List<Exchange.Question> questions, StoredTerms offer) {
      var exchange = new Exchange(kind, questions, 0);
      byte[] joining = Joining.write(LEASE, QuotaCost.NONE, null, null, 0);
      byte[][] arguments =
          exchange
              .arguments(
                  "r:test".getBytes(UTF_8), ++seq, 0, holdings.takeChanges(0), joining, offer)
              .toArray(byte[][]::new);
      String script =
          "local seconds = "
              + (1_000_000 + time.toSeconds())
              + "\n"
              + CLOCK
              + new String(Script.LIMITS.source, UTF_8);
      return new Reply(
          server.with(commands -> commands.eval(script, ScriptOutputType.VALUE, key, arguments)),
          exchange,
          Limits.of(1));
    }
  }
}
