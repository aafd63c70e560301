package dev.llmbulkhead.quota;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.Objects;

/**
 * How a provider charges calls against its limits, as plain data, and the arithmetic that follows
 * from it. Most users meet it only through a preset such as {@link Quota#openAi()}.
 *
 * @param basis what a call costs on arrival, on a {@link Meter#TOKENS} rate
 * @param refunds whether the provider gives back what a call did not use
 * @param cacheReadsFree whether input that was read from the cache costs nothing
 * @param outputWeight what one output token finally costs on a {@link Meter#TOKENS} rate, 1 to 1000
 * @param refill how spent capacity comes back
 * @param requestSpan the provider may check a rate of requests, whose period is a minute or less,
 *     over spans this short. That is a guess, so it only spreads out the calls that can wait
 * @param headroom the share, from 0 to 0.5, that is left as a cushion for estimates that prove low
 *     and calls that arrive out of step. With continuous refill it comes off the default burst and
 *     costs no throughput; with windows it comes off the tokens of each window.
 */
public record ChargingRule(
    Basis basis,
    boolean refunds,
    boolean cacheReadsFree,
    int outputWeight,
    Refill refill,
    Duration requestSpan,
    double headroom) {

  private static final Duration SECOND = Duration.ofSeconds(1);
  private static final Duration MINUTE = Duration.ofMinutes(1);

  /** The rule of {@link Quota#settled()}. */
  public static final ChargingRule SETTLED =
      new ChargingRule(Basis.INPUT_PLUS_CAP, true, false, 1, Refill.CONTINUOUS, MINUTE, 0);

  /** The rule of {@link Quota#openAi()}. */
  public static final ChargingRule OPENAI =
      new ChargingRule(Basis.LARGER_OF_BOTH, false, false, 1, Refill.CONTINUOUS, SECOND, 0.1);

  /** The rule of {@link Quota#azure()}. */
  public static final ChargingRule AZURE =
      new ChargingRule(Basis.INPUT_PLUS_CAP, false, false, 1, Refill.WINDOWED, SECOND, 0.01);

  /** The rule of {@link Quota#anthropic()}. */
  public static final ChargingRule ANTHROPIC =
      new ChargingRule(Basis.AS_PRODUCED, true, true, 1, Refill.CONTINUOUS, SECOND, 0.1);

  /** The rule of {@link Quota#gemini()}. */
  public static final ChargingRule GEMINI =
      new ChargingRule(Basis.INPUT_ONLY, true, false, 1, Refill.WINDOWED, MINUTE, 0.01);

  /** The rule of {@link Quota#bedrock()}. */
  public static final ChargingRule BEDROCK =
      new ChargingRule(Basis.INPUT_PLUS_CAP, true, true, 1, Refill.CONTINUOUS, MINUTE, 0.1);

  /** What a call costs on arrival. */
  public enum Basis {
    /** The input plus the output cap. */
    INPUT_PLUS_CAP,
    /** The larger of the input and the output cap; the input alone if the request has no cap. */
    LARGER_OF_BOTH,
    /** The input; output is never counted. */
    INPUT_ONLY,
    /**
     * The input; output is counted while it is produced. The bulkhead holds the output that it
     * expects, which is the cap until it has seen some calls end.
     */
    AS_PRODUCED
  }

  /** How spent capacity comes back. */
  public enum Refill {
    /** Steadily, as in a token bucket. */
    CONTINUOUS,
    /**
     * All at once, when a window ends. Nobody knows where the provider's windows begin, so the
     * bulkhead spends at most the burst in <em>any</em> span of period × burst / amount.
     */
    WINDOWED
  }

  /** Checks the figures. */
  public ChargingRule {
    Objects.requireNonNull(basis, "basis");
    Objects.requireNonNull(refill, "refill");
    Checks.positive("requestSpan", requestSpan);
    if (outputWeight < 1 || outputWeight > 1000) {
      throw Checks.invalid("outputWeight", outputWeight, "from 1 to 1000");
    }
    if (!(headroom >= 0 && headroom <= 0.5)) {
      throw Checks.invalid("headroom", headroom, "from 0 to 0.5");
    }
  }

  /** Returns a copy in which one output token finally costs {@code weight} tokens. */
  public ChargingRule withOutputWeight(int weight) {
    return new ChargingRule(basis, refunds, cacheReadsFree, weight, refill, requestSpan, headroom);
  }

  /** Returns a copy for a provider that counts in fixed windows, with the headroom for that. */
  public ChargingRule windowed() {
    return new ChargingRule(
        basis, refunds, cacheReadsFree, outputWeight, Refill.WINDOWED, requestSpan, AZURE.headroom);
  }

  /**
   * Returns this rule as it applies to a model. Only {@link #BEDROCK} depends on it, for its output
   * weight; a rule with a weight of your own stays as it is. A bulkhead does this with its model.
   */
  public ChargingRule forModel(String model) {
    return equals(BEDROCK) ? withOutputWeight(BedrockWeights.of(model)) : this;
  }

  /** Returns a rate with this rule's default burst. */
  public Rate rate(Meter meter, long amount, Duration period) {
    Checks.tokens("amount", amount);
    Checks.positive("period", period);
    boolean checkedBySpan = meter == Meter.REQUESTS && period.compareTo(requestSpan) > 0;
    boolean cushioned =
        refill == Refill.CONTINUOUS && !checkedBySpan && period.compareTo(MINUTE) <= 0;
    return new Rate(meter, amount, period, amount - (cushioned ? (long) (amount * headroom) : 0));
  }

  /** Returns a copy that makes no guess about checks by the second. */
  ChargingRule checkedByMinute() {
    return new ChargingRule(basis, refunds, cacheReadsFree, outputWeight, refill, MINUTE, headroom);
  }

  /** Returns what a call is charged on a meter before it is sent. */
  public long upFront(Meter meter, Reservation need) {
    return upFront(meter, need.input(), need.maxOutput());
  }

  /** Returns what a call is charged on a meter before it is sent, if it holds {@code output}. */
  public long upFront(Meter meter, long input, long output) {
    // Comparisons fold away where the meter is a constant, as on the hot path; a switch does not.
    if (meter != Meter.TOKENS) {
      return meter == Meter.REQUESTS ? 1 : meter == Meter.INPUT_TOKENS ? input : output;
    }
    if (basis == Basis.LARGER_OF_BOTH) {
      return Math.max(input, output);
    }
    return basis == Basis.INPUT_ONLY ? input : input + output;
  }

  /**
   * Returns what the provider itself asks of a call on arrival. A call for which this passes {@link
   * Rate#largestCall()} can never fit.
   */
  public long onArrival(Meter meter, Reservation need) {
    return upFront(meter, need.input(), basis == Basis.AS_PRODUCED ? 0 : need.maxOutput());
  }

  /**
   * Returns the final charge on a meter of a call that has ended.
   *
   * @param charged what the call was charged on that meter up front
   * @param complete whether the usage is whole; if not, it can only raise the charge
   */
  public long settled(Meter meter, long charged, TokenUsage usage, boolean complete) {
    return settled(meter, charged, usage.input(), usage.output(), usage.cacheRead(), complete);
  }

  /** Like {@link #settled(Meter, long, TokenUsage, boolean)}, for usage held as bare figures. */
  public long settled(
      Meter meter, long charged, long input, long output, long cacheRead, boolean complete) {
    long paidInput = cacheReadsFree ? Math.max(0, input - cacheRead) : input;
    long used = upFront(meter, paidInput, meter == Meter.TOKENS ? output * outputWeight : output);
    return refunds && complete ? used : Math.max(charged, used);
  }
}
