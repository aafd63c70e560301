package dev.llmbulkhead.quota;

import dev.llmbulkhead.request.StateId;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What the provider said in reply to one call. One reply may give several, best passed on as soon
 * as its headers arrive and in this order: {@link ChargedBy}, each {@link Limit}, then the verdict.
 *
 * <p>Pass on what the provider sent without checking it: figures that make no sense are ignored or
 * bounded by the bulkhead, never thrown back.
 *
 * <p>What feedback teaches holds for the call's {@linkplain
 * dev.llmbulkhead.CallOptions#withUpstream upstream} alone, and is tested again by later calls. A
 * call that the provider turned away gets its tokens back.
 *
 * <h2>Three rules</h2>
 *
 * <ol>
 *   <li><b>A guess may delay a call, but not refuse it.</b> Only a configured limit or the
 *       provider's own statement refuses. The exception is a guess that has proved true, because
 *       the calls that went against it kept failing.
 *   <li><b>Everything learned is tested again.</b> Calls go through as probes, and their success
 *       ends a pause or raises a limit. {@code resetQuota()} forgets it all at once.
 *   <li><b>Each upstream keeps its own state.</b> Its trouble holds up no call to another.
 * </ol>
 *
 * <table>
 * <caption>What becomes of a call that feedback holds</caption>
 * <tr><th>What holds the call <th>Under {@code fairQueue}, or in a batch <th>Otherwise
 * <tr><td>A statement: a reported limit, or a stated wait <td>It waits. If the wait is sure to
 *     outlast its timeout, it is refused at once. <td>Refused with {@code RATE_LIMIT}
 * <tr><td>A guess: a pace, a cap on calls at once, a check by the second that no 429 has shown <td>It waits, and is
 *     sent at its timeout or if the queue is full. <td>Sent
 * </table>
 *
 * <p>A refusal's {@code retryAfter()} is the provider's own figure, however long. A probe may get
 * through sooner.
 *
 * <h2>Limits and remainders</h2>
 *
 * <p>The bulkhead keeps its own picture of each counter that the provider reports on, and a call
 * must fit both that and the configured quota. With no quota, the picture is the quota.
 *
 * <ul>
 *   <li><b>Calls in flight.</b> A remainder describes the moment its call arrived. What was sent
 *       since is taken off, and the refill since is added.
 *   <li><b>Replies out of order.</b> One that is clearly older than the last is ignored. Among
 *       calls that left together, the lowest remainder counts.
 *   <li><b>The period</b> is worked out from the reset time where the provider does not name it, so
 *       a daily limit is not taken for a minute's. Otherwise it is a minute.
 *   <li><b>The price.</b> Where remainders show that calls cost far less than the rule says, as
 *       behind a proxy that only speaks OpenAI's format, the picture uses the lower price.
 *   <li><b>A spent limit is probed</b> about once a minute, and sooner after a surprising figure.
 *       If probes are served that it had no room for, it holds nobody until a 429 bears it out.
 *   <li><b>A call larger than a reported limit is sent,</b> since our estimate may be wrong. Only a
 *       configured limit makes a call {@code neverFits()}.
 *   <li><b>A configured rate is not raised.</b> There is one refund: OpenAI and Azure charge by an
 *       estimate of their own. Where a bulkhead's only upstream reports the very limit that is
 *       configured, with its default burst, its remainder replaces our count.
 *   <li><b>Limits lapse</b> when not mentioned for an hour, or their period if longer. One that
 *       came with no remainder lapses after two periods.
 * </ul>
 *
 * <h2>After a 429</h2>
 *
 * <p>A 429 that states a wait pauses its upstream for that long.
 *
 * <ul>
 *   <li>Probes go through at growing intervals, and the first success ends the pause. After a wait
 *       has proved false in that way, it takes a run of 429s to pause again for a while.
 *   <li>A call much smaller than those that failed may pass. So may another tenant's, while only
 *       one tenant's calls have failed.
 *   <li>Waiters that may be just the retries of the failed calls sit out a short wait, so that
 *       their attempts are not used up on probes.
 *   <li>Where the reply's remainder explains the wait, the reported limit holds each call for as
 *       long as its own size needs.
 * </ul>
 *
 * <h2>Errors that state nothing</h2>
 *
 * <p>Gemini and Bedrock send no remainders, and a proxy may send only a status. One such error
 * changes nothing, and errors that come whatever the load do not slow calls for long. The wait in
 * an {@code overloaded} reply is advice for that call, and pauses nobody.
 *
 * <table>
 * <caption>What bare errors do to later calls</caption>
 * <tr><th>What the errors show <th>Waiting calls <th>Calls with no queue
 * <tr><td>They rise with the rate <td>Are paced just below the rate that was accepted, then
 *     ever faster until errors return or the pace outgrows the load. The pace is in requests,
 *     unless a 429 names a limit on tokens. <td>Are sent, until much of the traffic has failed
 *     for a while
 * <tr><td>Overloads come only with the most calls in flight <td>Are held to fewer at once. The
 *     cap rises with successes, and is dropped if it does not help. <td>Are sent
 * <tr><td>Every call fails <td>Go one at a time, as probes. A success ends that. <td>Are sent,
 *     until all have failed for a while; then only probes are
 * </table>
 *
 * <h2>Several upstreams</h2>
 *
 * <p>A paused upstream's waiters keep their order, and hold up no others. A configured quota counts
 * all upstreams together.
 *
 * <p>A bulkhead remembers 1,024 upstreams. Past that it forgets the one unused longest, preferring
 * one that is not paused or paced.
 *
 * <h2>Figures that make no sense</h2>
 *
 * <table>
 * <caption>How they are read</caption>
 * <tr><th>Input <th>Treatment
 * <tr><td>A negative figure, or one above 10^12 <td>Unknown
 * <tr><td>A limit of 0, or neither limit nor remainder <td>Ignored
 * <tr><td>A remainder above its limit <td>The limit
 * <tr><td>A retry time of 0 or less <td>None given
 * <tr><td>A reset or period above 31 days, or a period below 0.1 s <td>Unknown
 * </table>
 */
public sealed interface Feedback {
  /** Stands for a figure that the provider did not give. Any negative figure means the same. */
  long UNKNOWN = -1;

  /** Says whose charging rule applies. */
  static ChargedBy chargedBy(ChargingRule rule) {
    return new ChargedBy(rule);
  }

  /** Gives a limit and what is left of it; either may be {@link #UNKNOWN}. */
  static Limit limit(Meter meter, long limit, long remaining) {
    return new Limit(meter, limit, remaining, null, null);
  }

  /** Says that the call got a 429 that named no retry time. */
  static Throttled throttled() {
    return new Throttled(null, null);
  }

  /** Says that the call got a 429 with a retry time. */
  static Throttled throttled(@Nullable Duration retryAfter) {
    return new Throttled(retryAfter, null);
  }

  /** Says that the call got a 429 that no short wait can cure. */
  static Refused refused(Refused.Cause cause) {
    return new Refused(cause);
  }

  /** Says that the provider is busy, whatever our quota. */
  static Overloaded overloaded() {
    return overloaded(null);
  }

  /** Says that the provider is busy, and named a retry time. */
  static Overloaded overloaded(@Nullable Duration retryAfter) {
    return new Overloaded(retryAfter);
  }

  /** Says that the call failed before the provider did any work, as with a 400 or no connection. */
  static Unserved unserved() {
    return new Unserved();
  }

  /** Says which model is serving the call, and what the provider will keep of it. */
  static Served served(String model, StateId... created) {
    return new Served(model, List.of(created));
  }

  /**
   * What a successful reply says of itself. Estimates learn from it, so give it before the call
   * ends. It may come several times, and the ids add up. It says nothing of limits.
   *
   * @param model as the reply names it; empty if it does not
   * @param created what later requests may {@linkplain
   *     dev.llmbulkhead.request.LlmRequest#references() refer} to
   */
  record Served(String model, List<StateId> created) implements Feedback {
    /** Checks for null, and copies the ids. */
    public Served {
      Objects.requireNonNull(model, "model");
      created = List.copyOf(created);
    }
  }

  /** Says that the provider is out of order: no connection, a wrong credential, or a 5xx. */
  static Down down() {
    return new Down();
  }

  /**
   * How this provider charges. It prices the limits that are learned; a configured quota's own rule
   * wins.
   *
   * @param rule such as {@link ChargingRule#OPENAI}
   */
  record ChargedBy(ChargingRule rule) implements Feedback {
    /** Checks for null. */
    public ChargedBy {
      Objects.requireNonNull(rule, "rule");
    }
  }

  /**
   * One of the provider's limits, as its headers or an error body state it.
   *
   * @param meter what the limit counts
   * @param limit the amount for each period, or {@link #UNKNOWN}
   * @param remaining what was left once this call was counted, or {@link #UNKNOWN}
   * @param reset the time until the limit is wholly refilled, if given
   * @param period the limit's period, only if the provider named it; else it is worked out
   */
  record Limit(
      Meter meter, long limit, long remaining, @Nullable Duration reset, @Nullable Duration period)
      implements Feedback {
    /** Checks for a null meter. */
    public Limit {
      Objects.requireNonNull(meter, "meter");
    }

    /** Returns a copy with the time until the limit is wholly refilled. */
    public Limit withReset(@Nullable Duration reset) {
      return new Limit(meter, limit, remaining, reset, period);
    }

    /** Returns a copy with the limit's period. */
    public Limit withPeriod(@Nullable Duration period) {
      return new Limit(meter, limit, remaining, reset, period);
    }
  }

  /**
   * A 429 that waiting cures. With a retry time it pauses the call's upstream, until that time or
   * until a probe succeeds. Without one it refuses nothing, unless calls keep failing.
   *
   * @param retryAfter how long the provider said to wait, if it did
   * @param meter which limit was hit, if the provider said
   */
  record Throttled(@Nullable Duration retryAfter, @Nullable Meter meter) implements Feedback {}

  /**
   * A 429 that no short wait cures. It fails its own call and pauses nobody.
   *
   * @param cause why
   */
  record Refused(Cause cause) implements Feedback {
    /** Checks for null. */
    public Refused {
      Objects.requireNonNull(cause, "cause");
    }

    /** Why waiting does not help. */
    public enum Cause {
      /** This one call is larger than a whole limit. */
      TOO_LARGE,
      /** The account is out of credit or at a spending limit. */
      SPEND_CAP,
      /** A daily allowance is used up. */
      DAILY_LIMIT
    }
  }

  /**
   * A 503 or 529: the provider is busy. If our load proves to be the cause, calls that can wait are
   * sent more slowly or fewer at once.
   *
   * @param retryAfter how long the provider said to wait, if it did; that pauses no other call
   */
  record Overloaded(@Nullable Duration retryAfter) implements Feedback {}

  /**
   * The provider turned the call away, or never got it, for a reason that says nothing of limits.
   * As after the other verdicts, the call costs its tenant nothing unless it reports usage.
   */
  record Unserved() implements Feedback {}

  /**
   * The call failed for a reason of the provider's or of the way to it, which is not its load. A
   * run of these takes a deployment out until a probe succeeds. Otherwise it is {@link Unserved}.
   */
  record Down() implements Feedback {}
}
