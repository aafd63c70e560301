package dev.llmbulkhead.quota;

import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/**
 * The provider's limits over time. Start from the preset for your provider and add the figures of
 * your account:
 *
 * {@snippet :
 * Quota quota = Quota.openAi().requestsPerMinute(500).tokensPerMinute(90_000);
 * }
 *
 * <p>A quota is an immutable value: each method returns a changed copy. One with no rates only says
 * how the provider charges, and leaves the limits to be learned from {@link Feedback}.
 *
 * @param rule how calls are charged
 * @param rates the limits, at most one for each meter and period; kept in that order
 */
public record Quota(ChargingRule rule, List<Rate> rates) {
  private static final Duration MINUTE = Duration.ofMinutes(1);
  private static final Duration DAY = Duration.ofDays(1);
  private static final Comparator<Rate> ORDER =
      Comparator.comparing(Rate::meter).thenComparing(Rate::period);

  /** Copies and sorts the rates, and checks that no two have the same meter and period. */
  public Quota {
    Objects.requireNonNull(rule, "rule");
    rates = List.copyOf(rates).stream().sorted(ORDER).toList();
    for (int i = 1; i < rates.size(); i++) {
      if (ORDER.compare(rates.get(i - 1), rates.get(i)) == 0) {
        throw Checks.invalid("rates", rates, "at most one for each meter and period");
      }
    }
  }

  /** Returns a quota with a rule of your own and no rates yet. */
  public static Quota of(ChargingRule rule) {
    return new Quota(rule, List.of());
  }

  /**
   * Takes input plus maximum output up front and settles to real usage. It starts full and may
   * burst a whole period's worth.
   */
  public static Quota settled() {
    return of(ChargingRule.SETTLED);
  }

  /**
   * Charges as OpenAI does: the larger of input and output cap, with no refund. Calls that can wait
   * are spread over the seconds of a minute.
   */
  public static Quota openAi() {
    return of(ChargingRule.OPENAI);
  }

  /**
   * Charges as Azure OpenAI does: input plus output cap, with no refund, in fixed windows. Calls
   * that can wait are spread over the seconds of a minute.
   */
  public static Quota azure() {
    return of(ChargingRule.AZURE);
  }

  /**
   * Charges as Anthropic does: input up front and corrected later, cache reads free, and output as
   * it is produced. Calls that can wait are spread over the seconds of a minute.
   */
  public static Quota anthropic() {
    return of(ChargingRule.ANTHROPIC);
  }

  /** Charges as Gemini does: input tokens only, in fixed windows. */
  public static Quota gemini() {
    return of(ChargingRule.GEMINI);
  }

  /**
   * Charges as Amazon Bedrock does: input plus output cap up front, settled at uncached input plus
   * output times a weight. That follows from the bulkhead's model, unless {@link #outputWeight}
   * sets it. A request with no cap is charged the model's largest output, where that is known.
   */
  public static Quota bedrock() {
    return of(ChargingRule.BEDROCK);
  }

  /** Limits requests per minute. */
  public Quota requestsPerMinute(long amount) {
    return limit(Meter.REQUESTS, Checks.tokens("requestsPerMinute", amount), MINUTE);
  }

  /** Limits tokens per minute: input and output, combined as the rule says. */
  public Quota tokensPerMinute(long amount) {
    return limit(Meter.TOKENS, Checks.tokens("tokensPerMinute", amount), MINUTE);
  }

  /** Limits input tokens per minute. */
  public Quota inputTokensPerMinute(long amount) {
    return limit(Meter.INPUT_TOKENS, Checks.tokens("inputTokensPerMinute", amount), MINUTE);
  }

  /** Limits output tokens per minute. */
  public Quota outputTokensPerMinute(long amount) {
    return limit(Meter.OUTPUT_TOKENS, Checks.tokens("outputTokensPerMinute", amount), MINUTE);
  }

  /** Limits requests in any 24 hours. */
  public Quota requestsPerDay(long amount) {
    return limit(Meter.REQUESTS, Checks.tokens("requestsPerDay", amount), DAY);
  }

  /** Limits tokens in any 24 hours: input and output, combined as the rule says. */
  public Quota tokensPerDay(long amount) {
    return limit(Meter.TOKENS, Checks.tokens("tokensPerDay", amount), DAY);
  }

  /**
   * Limits a meter over any period, with the rule's default burst. A period longer than a minute is
   * a hard cap: no span of that length gets more than the amount.
   */
  public Quota limit(Meter meter, long amount, Duration period) {
    return limit(rule.rate(meter, amount, period));
  }

  /** Limits a meter over any period, with a burst of your own. */
  public Quota limit(Meter meter, long amount, Duration period, long burst) {
    // A burst of requests that the user has chosen takes the place of the rule's guess.
    boolean chosen = meter == Meter.REQUESTS && burst >= amount && period.compareTo(MINUTE) <= 0;
    return new Quota(chosen ? rule.checkedByMinute() : rule, rates)
        .limit(new Rate(meter, amount, period, burst));
  }

  /** Adds a rate, in place of any with the same meter and period. */
  public Quota limit(Rate rate) {
    List<Rate> changed = new ArrayList<>(rates);
    changed.removeIf(other -> ORDER.compare(other, rate) == 0);
    changed.add(rate);
    return new Quota(rule, changed);
  }

  /**
   * Sets how much of a meter may be spent at once, on its rate with the shortest period. Call it
   * after setting that rate, which starts with the rule's default burst each time it is set. A
   * burst of requests replaces the rule's guess that they are checked by the second.
   *
   * @throws IllegalArgumentException if the meter has no rate yet
   */
  public Quota burst(Meter meter, long burst) {
    for (Rate rate : rates) {
      if (rate.meter() == meter) {
        return limit(meter, rate.amount(), rate.period(), burst);
      }
    }
    throw Checks.invalid("the burst's meter", meter, "one that already has a rate");
  }

  /** Makes one output token finally cost {@code weight} tokens: Bedrock's burndown rate. */
  public Quota outputWeight(int weight) {
    return new Quota(rule.withOutputWeight(weight), rates);
  }
}
