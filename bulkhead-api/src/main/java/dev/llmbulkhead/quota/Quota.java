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
 * <h2>Rates</h2>
 *
 * <p>Amounts are from 0 to 10^12. Every rate starts full. A restart forgets what was spent.
 *
 * <p>A period longer than a minute is a hard cap: no span of that length gets more than the amount,
 * which is also its default burst. So a day is any 24 hours, not the provider's calendar day.
 *
 * <p>Over any stretch of time, up-front charges less refunds are at most burst + rate × time. The
 * one exception is a call larger than the burst but within the quota: it starts when the rate is
 * full, and leaves debt.
 *
 * <h2>Presets</h2>
 *
 * <table>
 * <caption>How each preset charges</caption>
 * <tr><th>Preset <th>Charged up front <th>Settled at <th>Refill <th>Default burst for a minute
 * <tr><td>{@code settled()} <td>Input + output cap <td>Input + output <td>Continuous <td>The
 *     whole period
 * <tr><td>{@code openAi()} <td>The larger of input and cap <td>No refund <td>Continuous
 *     <td>90% of the tokens; all the requests
 * <tr><td>{@code azure()} <td>Input + cap <td>No refund <td>Windows <td>99% of the tokens; all
 *     the requests
 * <tr><td>{@code anthropic()} <td>Input, and the expected output <td>Input less cache reads;
 *     output <td>Continuous <td>As {@code openAi()}
 * <tr><td>{@code gemini()} <td>Input <td>Input <td>Windows <td>99% of the tokens; all the
 *     requests
 * <tr><td>{@code bedrock()} <td>Input + cap <td>Input less cache reads + output × weight
 *     <td>Continuous <td>90% of each
 * </table>
 *
 * <ul>
 *   <li><b>Headroom.</b> With continuous refill, the 10% stays in the provider's bucket as a
 *       cushion for low estimates, and costs no throughput. A burst of one request leaves no
 *       cushion, so those calls are spaced up to 3% further apart.
 *   <li><b>Windows.</b> Nobody knows where the provider's minute begins, so the limit is kept in
 *       every 60 s. A charge comes back all at once, a minute and a quarter of a second after it
 *       was made.
 *   <li><b>No output cap.</b> A request without {@code maxTokens} costs its input alone under
 *       {@code openAi()}. {@code bedrock()} reserves the model's largest output, as Bedrock does,
 *       for Claude, Nova and application inference profiles; so set {@code maxTokens} there.
 *       Otherwise the bulkhead's {@code outputCap} is its cap.
 *   <li><b>Expected output.</b> Anthropic counts output as it is produced. The bulkhead holds 1.2
 *       times the share of their caps that the last 50 or so calls used, starting from the whole
 *       cap. It also leaves room for the largest recent overrun.
 *   <li><b>Gemini's input.</b> Where estimates have lately proved low, holds are scaled up to
 *       match, by half at most.
 *   <li><b>Bedrock's weight</b> follows from the bulkhead's model: 5 for Claude up to 4.7, 15 for
 *       4.8, 10 for Claude 5 and GPT-5.6, and otherwise 1. {@code outputWeight(n)} sets it, as an
 *       inference profile's ARN needs.
 *   <li><b>Bedrock's refill</b> is not documented. If you get 429s, try {@code
 *       Quota.of(ChargingRule.BEDROCK.forModel(model).windowed())}, which is safe either way and
 *       uses a little less of the quota.
 * </ul>
 *
 * <h2>Requests by the second</h2>
 *
 * <p>OpenAI, Anthropic and Azure may enforce 600 requests a minute as 10 a second, and no header
 * shows whether they do. Their presets treat that as a guess.
 *
 * <ul>
 *   <li>Calls that can wait are spread over the seconds. One is sent anyway at its timeout, or when
 *       a burst fills the queue.
 *   <li>Calls that cannot wait are all sent, until 429s have shown that the provider checks so. For
 *       a while they are then held to it too, and so are calls at their timeout.
 *   <li>{@code burst(Meter.REQUESTS, n)} replaces the guess with your own figure, which refuses
 *       like any configured limit. Give the whole amount for no spreading.
 * </ul>
 *
 * <h2>Settlement</h2>
 *
 * <p>A call is settled when it is released. Where cache reads are free, its input is settled
 * sooner.
 *
 * <table>
 * <caption>What the final usage does to the charge</caption>
 * <tr><th>Usage <th>Effect
 * <tr><td>Complete: its input is above 0, and it was given at release or last reported by work
 *     that ended normally <td>The charge becomes what was used, if the preset refunds
 * <tr><td>Partial or missing, as after an error or a cancel <td>The charge is never lowered
 * <tr><td>More than was charged <td>The rest is debt, which later calls wait out. It is at
 *     most one period's worth.
 * <tr><td>Above 20 million tokens, and twice the reservation <td>Taken for the provider's
 *     mistake, and ignored
 * <tr><td>None, and feedback says that the provider turned the call away <td>The tokens come
 *     back under every preset; the request counts
 * </table>
 *
 * <h2>Cached prompts</h2>
 *
 * <p>Anthropic and Bedrock do not count cache reads. Under their presets, or once an adapter has
 * recognized them, neither does the bulkhead. There is nothing to set.
 *
 * <ul>
 *   <li>The input is settled as soon as {@code reportUsage} states it, as the adapters do at the
 *       start of an Anthropic stream.
 *   <li>Once a reply has shown that a prefix is cached, calls to that upstream that begin with it
 *       are charged only the rest, for five minutes after its last use. Forecasts that prove wrong
 *       are relied on less. Only digests are kept, in at most 4 MB for each quota.
 *   <li>A provider may charge the whole prompt until its first token. So a call starts only when
 *       there is room for that too, until rate-limit headers show that there is no need. A 429
 *       brings the rule back.
 *   <li>With shared limits, each replica forecasts from its own replies, and leaves that room only
 *       for its own calls.
 *   <li>Budgets, spend limits and tenants' quotas still hold the whole prompt.
 * </ul>
 *
 * <h2>Refusal or waiting</h2>
 *
 * <table>
 * <caption>What becomes of a call that the quota has no room for</caption>
 * <tr><th>Situation <th>Result
 * <tr><td>No room, and no {@code fairQueue} <td>Refused with {@code RATE_LIMIT}.
 *     {@code shortfall()} names the rate, and {@code retryAfter()} is when there will be room,
 *     if nothing else happens. {@code maxQueue} alone waits only for slots.
 * <tr><td>No room, under {@code fairQueue} or in a batch <td>Waits, with the quota shared
 *     between classes and tenants like the rest. One timer wakes the next call; a refund wakes
 *     it sooner.
 * <tr><td>The wait is sure to outlast the call's timeout, even if running calls are refunded
 *     <td>Refused at once, with {@code retryAfter()}
 * <tr><td>The call is larger than a whole configured rate <td>Refused at once, with
 *     {@code neverFits()}
 * <tr><td>A rate is 0 <td>Refused with no retry time, or waits until the limits change
 * <tr><td>Observe mode <td>Runs anyway, and spends nothing
 * </table>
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
