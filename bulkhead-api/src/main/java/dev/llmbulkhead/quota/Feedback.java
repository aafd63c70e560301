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
