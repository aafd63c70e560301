package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.shared.QuotaCost;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** All that was sent to one upstream. A remainder is read against it. */
final class Spending {
  /** Calls sent this close together may reach the provider in another order. */
  static final long OVERTAKING = Nanos.SECOND / 4;

  private static final int MOST_CANCELLED = 32;

  private QuotaCost priced = QuotaCost.NONE;
  private QuotaCost corrected = QuotaCost.NONE;
  private long heldOutput;

  // What had been priced at the start of the current span of OVERTAKING, and of the one before.
  private QuotaCost beforeThisSpan = QuotaCost.NONE;
  private QuotaCost beforeLastSpan = QuotaCost.NONE;
  private long span;

  /** The latest calls that were turned away, whose tokens the provider did not count. */
  private final ArrayDeque<Send> cancelled = new ArrayDeque<>(0);

  /**
   * The books at one moment.
   *
   * @param priced all charges made up front
   * @param corrected all later changes to them
   * @param surelyAhead the part of {@code priced} that no call sent now can overtake
   * @param heldOutput the output held by running calls
   */
  record Mark(QuotaCost priced, QuotaCost corrected, QuotaCost surelyAhead, long heldOutput) {}

  /** Books a call that is sent now, and returns the books with it. */
  Mark charge(QuotaCost price, long now) {
    if (now / OVERTAKING > span) {
      beforeLastSpan = now / OVERTAKING == span + 1 ? beforeThisSpan : priced;
      beforeThisSpan = priced;
      span = now / OVERTAKING;
    }
    priced = priced.plus(price);
    heldOutput += price.outputTokens();
    return new Mark(priced, corrected, beforeLastSpan, heldOutput);
  }

  void correct(QuotaCost change) {
    corrected = corrected.plus(change);
  }

  void ended(QuotaCost price) {
    heldOutput -= price.outputTokens();
  }

  void cancel(Send send) {
    if (cancelled.size() == MOST_CANCELLED) {
      cancelled.removeFirst();
    }
    cancelled.addLast(send);
  }

  /** Returns what was charged up front after {@code send}, or ever if that is null. */
  long pricedSince(@Nullable Send send, Meter meter) {
    long since = priced.on(meter) - (send == null ? 0 : send.spent.priced().on(meter));
    for (Send other : cancelled) {
      since -=
          meter != Meter.REQUESTS && (send == null || other.number > send.number)
              ? other.price.on(meter)
              : 0;
    }
    return since;
  }

  long correctedSince(Mark mark, Meter meter) {
    return corrected.on(meter) - mark.corrected().on(meter);
  }
}
