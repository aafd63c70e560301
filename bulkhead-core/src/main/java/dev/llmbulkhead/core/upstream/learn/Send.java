package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.shared.QuotaCost;
import org.jspecify.annotations.Nullable;

/** One call as its upstream's {@link Learner} sees it. */
public final class Send {
  /** Its place in the order of sending, from 1. */
  final long number;

  final long time;
  final QuotaCost price;
  final @Nullable String tenant;

  /** The upstream's books just after it was charged. */
  final Spending.Mark spent;

  /** The calls in flight, this one included. */
  final int inFlight;

  // What it went against, as a probe or because it could not wait.
  boolean duringPause;

  boolean pastPace;

  /** Whether a pace kept it apart from the call before. */
  boolean paced;

  /** The cached tokens, its own and others', that the provider may have held as it arrived. */
  long deposits;

  Fate fate = Fate.UNKNOWN;

  /** The limit that its 429 said it had hit. */
  @Nullable Meter named;

  /** Whether its fate has been taken in. */
  boolean judged;

  /** What became of a call. */
  enum Fate {
    UNKNOWN,
    ACCEPTED,
    THROTTLED,
    OVERLOADED,

    /** It was never sent, or failed for a reason of its own: it says nothing of the upstream. */
    VOID
  }

  Send(
      long number,
      long time,
      QuotaCost price,
      @Nullable String tenant,
      Spending.Mark spent,
      int inFlight) {
    this.number = number;
    this.time = time;
    this.price = price;
    this.tenant = tenant;
    this.spent = spent;
    this.inFlight = inFlight;
  }

  public QuotaCost price() {
    return price;
  }

  public void arrivesAmong(long deposits) {
    this.deposits = deposits;
  }

  boolean failed() {
    return fate == Fate.THROTTLED || fate == Fate.OVERLOADED;
  }

  /** Returns whether the provider has turned it away, for whatever reason. */
  boolean isTurnedAway() {
    return failed() || fate == Fate.VOID;
  }

  static long sizeOf(QuotaCost price) {
    return price.inputTokens() + price.outputTokens();
  }
}
