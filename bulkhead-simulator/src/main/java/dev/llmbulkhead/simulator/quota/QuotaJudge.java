package dev.llmbulkhead.simulator.quota;

import dev.llmbulkhead.TimeSource;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Enforces a quota as a provider does, to judge whether a client stays inside it.
 *
 * <p>It follows the providers' published rules and shares no accounting with the library. It needs
 * no HTTP, so it can run on a simulated clock, and it is safe for any number of threads.
 *
 * {@snippet :
 * var judge = QuotaJudge.builder(QuotaRule.OPENAI).limit(Limit.TOKENS, 90_000).time(time).build();
 * switch (judge.arrive(Demand.of(4000, 950, 500))) {
 *   case Verdict.Accepted call -> time.schedule(latency, () -> { call.produce(120); call.finish(); });
 *   case Verdict.Refused no -> throttled(no.status(), no.headers(), no.body());
 * }
 * }
 *
 * <p>Its period stands for a minute, and can be shortened.
 *
 * <table>
 * <caption>How each rule charges</caption>
 * <tr><th>Rule <th>Charged on arrival <th>Afterwards <th>Refill
 * <tr><td>{@code OPENAI} <td>The larger of the output cap and characters ÷ 4 <td>No refund
 *     <td>Continuous
 * <tr><td>{@code AZURE} <td>Characters ÷ 4, plus the cap <td>No refund <td>Fixed windows:
 *     tokens each minute, requests also each 10 s
 * <tr><td>{@code ANTHROPIC} <td>Characters ÷ 4, less cache reads <td>Input is corrected;
 *     output is charged as it is produced <td>Continuous
 * <tr><td>{@code GEMINI} <td>Input <td>No refund <td>Continuous; the day is a fixed window
 * <tr><td>{@code BEDROCK} <td>Input less cache reads, plus the cap <td>Settles at that input,
 *     plus output × {@code outputFactor} <td>Continuous
 * </table>
 *
 * <p>Gemini and Bedrock do not say how they refill, so {@code fixedWindows()} gives the stricter
 * reading. OpenAI, Anthropic and Azure may check requests each second, which {@code
 * requestsPerSecond()} turns on.
 */
public final class QuotaJudge {
  private final QuotaRule rule;
  private final Duration period;
  private final int outputFactor;
  private final boolean wholePromptFirst;
  private final Dialect dialect;
  private final LongSupplier clock;
  private final long start;
  private final long windowOffset;
  private final Instant startDate;

  // Guarded by this. The meters that headers show; then those plus the short-term one.
  private final Map<Limit, Meter> advertised = new EnumMap<>(Limit.class);
  private final List<Meter> enforced = new ArrayList<>();
  private final Map<Limit, Long> charged = new EnumMap<>(Limit.class);
  private long accepted;
  private long refused;

  private QuotaJudge(Builder builder) {
    rule = builder.rule;
    period = builder.period;
    outputFactor = builder.outputFactor;
    wholePromptFirst = builder.wholePromptFirst;
    dialect = new Dialect(rule, period);
    clock = builder.clock;
    start = clock.getAsLong();
    windowOffset = builder.windowOffset.toNanos();
    startDate = builder.startDate == null ? Instant.now() : builder.startDate;

    boolean windows = builder.fixedWindows || rule == QuotaRule.AZURE;
    builder.limits.forEach(
        (limit, size) -> {
          long span = period.toNanos() * limit.periods();
          boolean fixed = windows || limit == Limit.REQUESTS_PER_DAY;
          advertised.put(limit, new Meter(limit, size, span, fixed));
        });
    enforced.addAll(advertised.values());

    Long requests = builder.limits.get(Limit.REQUESTS);
    if (requests != null && (builder.requestsPerSecond || rule == QuotaRule.AZURE)) {
      // The slice is stretched where needed, so that it holds a whole number of requests.
      long size = Math.ceilDiv(requests, builder.requestsPerSecond ? 60 : 6);
      long span = (long) ((double) period.toNanos() * size / requests);
      enforced.add(new Meter(Limit.REQUESTS, size, span, windows));
    }
  }

  /** Returns a builder for a judge with no limits yet, on the system's clock. */
  public static Builder builder(QuotaRule rule) {
    return new Builder(rule);
  }

  /** Accepts and charges a call, or refuses it. */
  public synchronized Verdict arrive(Demand demand) {
    Instant now = startDate.plusNanos(catchUp());
    Meter blocking = null;
    long longestWait = 0;
    for (Meter meter : enforced) {
      long wait = nanosUntilRoom(meter, demand);
      if (wait > longestWait) {
        blocking = meter;
        longestWait = wait;
      }
    }
    return blocking == null ? accept(demand, now) : refuse(demand, blocking, now);
  }

  /** Returns how long a call would have to wait, as only the provider can know. It is free. */
  public synchronized Duration untilRoomFor(Demand demand) {
    var _ = catchUp();
    return Duration.ofNanos(
        enforced.stream().mapToLong(meter -> nanosUntilRoom(meter, demand)).max().orElse(0));
  }

  private long nanosUntilRoom(Meter meter, Demand demand) {
    // A limit that is charged only later must at least not be empty.
    long needed = Math.max(1, onArrival(meter.limit, demand));
    return needed > meter.size ? Long.MAX_VALUE : meter.nanosUntil(needed);
  }

  private long onArrival(Limit limit, Demand demand) {
    return rule.onArrival(limit, wholePromptFirst ? demand.uncached() : demand);
  }

  /** Changes a limit from now on. {@link #totals} then takes it to have always been so. */
  public synchronized void resize(Limit limit, long amount) {
    var _ = catchUp();
    double factor = (double) amount / Objects.requireNonNull(advertised.get(limit)).size;
    enforced.stream().filter(meter -> meter.limit == limit).forEach(meter -> meter.scale(factor));
  }

  /** Returns the counts since the judge was built. */
  public synchronized QuotaTotals totals() {
    double periods = (double) catchUp() / period.toNanos();
    var granted = new EnumMap<Limit, Double>(Limit.class);
    advertised.forEach(
        (limit, meter) -> granted.put(limit, meter.size * periods / limit.periods()));
    return new QuotaTotals(accepted, refused, new EnumMap<>(charged), granted);
  }

  private Verdict accept(Demand demand, Instant now) {
    accepted++;
    var call = new RunningCall(demand);
    advertised.keySet().forEach(limit -> call.chargeUpTo(limit, onArrival(limit, demand)));
    call.headers = dialect.headers(advertised.values(), now);
    return call;
  }

  private Verdict refuse(Demand demand, Meter blocking, Instant now) {
    refused++;
    for (Meter meter : enforced) {
      if (rule.countsFailedCalls() && meter.limit.countsRequests() && meter.remaining() > 0) {
        meter.take(1);
      }
    }
    long asked = Math.max(1, onArrival(blocking.limit, demand));
    long wait = asked > blocking.size ? period.toNanos() : blocking.nanosUntil(asked);
    return dialect.refusal(blocking, asked, wait, dialect.headers(advertised.values(), now));
  }

  /** Brings the meters up to the present, and returns the nanoseconds since the start. */
  private long catchUp() {
    long elapsed = clock.getAsLong() - start;
    enforced.forEach(meter -> meter.moveTo(elapsed + windowOffset));
    return elapsed;
  }

  private final class RunningCall implements Verdict.Accepted {
    private final Demand demand;
    private final Map<Limit, Long> paid = new EnumMap<>(Limit.class);
    private Map<String, String> headers = Map.of();
    private long output;

    RunningCall(Demand demand) {
      this.demand = demand;
    }

    @Override
    public Map<String, String> headers() {
      return headers;
    }

    @Override
    public void produce(long tokens) {
      synchronized (QuotaJudge.this) {
        var _ = catchUp();
        if (wholePromptFirst && output == 0) {
          advertised.keySet().forEach(limit -> chargeUpTo(limit, rule.onArrival(limit, demand)));
        }
        output += tokens;
        if (advertised.containsKey(Limit.OUTPUT_TOKENS)) {
          chargeUpTo(Limit.OUTPUT_TOKENS, output);
        }
      }
    }

    @Override
    public void finish() {
      synchronized (QuotaJudge.this) {
        var _ = catchUp();
        for (Limit limit : advertised.keySet()) {
          chargeUpTo(limit, rule.atEnd(limit, demand, output, outputFactor));
        }
      }
    }

    @Override
    public long charged(Limit limit) {
      synchronized (QuotaJudge.this) {
        return paid.getOrDefault(limit, 0L);
      }
    }

    private void chargeUpTo(Limit limit, long total) {
      long difference = total - charged(limit);
      paid.put(limit, total);
      charged.merge(limit, difference, Long::sum);
      for (Meter meter : enforced) {
        if (meter.limit == limit) {
          meter.take(difference);
        }
      }
    }
  }

  /** The settings of a judge. */
  public static final class Builder {
    private final QuotaRule rule;
    private final Map<Limit, Long> limits = new EnumMap<>(Limit.class);
    private Duration period = Duration.ofMinutes(1);
    private Duration windowOffset = Duration.ZERO;
    private LongSupplier clock = System::nanoTime;
    private @Nullable Instant startDate;
    private int outputFactor = 1;
    private boolean requestsPerSecond;
    private boolean fixedWindows;
    private boolean wholePromptFirst;

    private Builder(QuotaRule rule) {
      this.rule = rule;
    }

    /**
     * Sets one limit.
     *
     * @throws IllegalArgumentException if this provider has no such limit
     */
    public Builder limit(Limit limit, long amount) {
      if (!rule.limits().contains(limit)) {
        throw new IllegalArgumentException(rule + " limits " + rule.limits() + ", not " + limit);
      }
      if (amount <= 0) {
        throw new IllegalArgumentException(limit + " must be positive: " + amount);
      }
      limits.put(limit, amount);
      return this;
    }

    /** Scales time: this stands for a minute, and all other spans shrink with it. */
    public Builder period(Duration period) {
      this.period = period;
      return this;
    }

    /** Reads this clock in place of the system's. */
    public Builder time(TimeSource time) {
      clock = time::nanoTime;
      return this;
    }

    /** Sets the date at which the judge starts, for Anthropic's headers. The default is now. */
    public Builder startDate(Instant date) {
      startDate = date;
      return this;
    }

    /** Starts this far into the first fixed window, since a client cannot know the boundaries. */
    public Builder windowOffset(Duration offset) {
      windowOffset = offset;
      return this;
    }

    /** Sets what one output token costs under Bedrock's rule. The default is 1. */
    public Builder outputFactor(int factor) {
      outputFactor = factor;
      return this;
    }

    /** Also holds requests to a sixtieth of the limit each second, as providers say they may. */
    public Builder requestsPerSecond() {
      requestsPerSecond = true;
      return this;
    }

    /** Uses fixed windows, for Gemini and Bedrock, which do not say how they refill. */
    public Builder fixedWindows() {
      fixedWindows = true;
      return this;
    }

    /**
     * Charges a cached prompt whole on arrival, and gives the cache reads back at the first token.
     * Providers that make them free do not say whether they do this.
     */
    public Builder wholePromptFirst() {
      wholePromptFirst = true;
      return this;
    }

    /** Returns the judge, with every allowance full. */
    public QuotaJudge build() {
      return new QuotaJudge(this);
    }
  }
}
