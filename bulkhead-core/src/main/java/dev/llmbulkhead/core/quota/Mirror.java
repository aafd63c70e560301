package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Rate;
import org.jspecify.annotations.Nullable;

/**
 * Our picture of one of the provider's own counters. Between replies it follows our charges. Each
 * reply sets it anew, to the remainder given less all that we have booked since that call was sent,
 * and so takes in other users of the key and the errors of our estimates.
 */
abstract sealed class Mirror extends Allowance permits BucketMirror, WindowMirror {
  /** Its place among the mirrors, and in {@link Stamp#expected}. */
  final int slot;

  final History history;
  final ChargingRule rule;

  Rate rate;

  /** Whether the provider named the limit; if not, it is the most that was seen to be left. */
  boolean stated;

  /** When the provider last spoke of this limit. */
  long heard;

  /** Whether the last remainder was too small for its own call. */
  boolean exhausted;

  /** The latest call to have replied. */
  private @Nullable Reply latest;

  // The replies of the calls that left in the same short span as that one, and in the span before.
  private Together alongside = new Together();
  private Together justBefore = new Together();

  private boolean isBlank = true;

  private record Reply(Stamp sent, Reading reading) {}

  private static final class Together {
    long cost;
    long lowest = Long.MAX_VALUE;
  }

  Mirror(int slot, Rate rate, ChargingRule rule, History history) {
    super(rate.meter());
    this.slot = slot;
    this.rate = rate;
    this.rule = rule;
    this.history = history;
  }

  /** Returns whether the reply of a clearly later call has already been taken in. */
  final boolean isOutOfDate(Stamp sent) {
    return latest != null && sent.time < latest.sent().nearFrom;
  }

  /** Takes in the remainder of a call whose place among the others is not known. */
  final void readUnplaced(Reading reading, Stamp ofNow, long now) {
    correct(reading, ofNow, isBlank ? 0 : Double.POSITIVE_INFINITY, now);
    isBlank = false;
  }

  /**
   * Takes in the remainder of a call. Calls that left together arrive in any order, so the lowest
   * of their remainders counts, and those that have not replied may or may not be in it.
   */
  final void read(Reading reading, Stamp sent, long cost, long now) {
    Reply last = latest;
    boolean again = last != null && last.sent() == sent;
    if (last == null || again || sent.call > last.sent().call) {
      if (last != null && sent.nearFrom > last.sent().nearFrom) {
        justBefore = last.sent().time >= sent.nearFrom ? alongside : new Together();
        alongside = new Together();
      }
      last = new Reply(sent, reading);
      latest = last;
    }
    Together group = sent.nearFrom == last.sent().nearFrom ? alongside : justBefore;
    group.cost += again ? 0 : cost;
    group.lowest = Math.min(group.lowest, reading.remaining());

    long near = last.sent().near.get(meter);
    long remaining = last.reading().remaining();
    long lowest = Math.min(alongside.lowest, justBefore.lowest);
    // A wider gap than overtaking explains means that the counter was cleared in between.
    Reading read =
        last.reading().withRemaining(remaining - lowest <= 2 * near ? lowest : remaining);
    long unanswered = Math.max(0, near - alongside.cost - justBefore.cost);
    correct(read, last.sent(), isBlank ? 0 : (double) unanswered, now);
    isBlank = false;
  }

  /**
   * Sets the picture by a remainder.
   *
   * @param doubt how much of our earlier charges the remainder may have missed
   */
  abstract void correct(Reading reading, Stamp sent, double doubt, long now);

  /**
   * Returns the level to believe: lowered to the reported one, but raised only as far as is sure.
   */
  static double reconcile(double believed, double reported, double doubt) {
    return Math.clamp(believed, reported - doubt, reported);
  }

  /** Returns what we believe the provider has left, before any cushion. */
  abstract double believed(long now);

  /** A remainder from this call or a later one already leaves the cancelled charge out. */
  @Override
  final void cancel(long amount, Stamp sent, long now) {
    if (latest == null || sent.call > latest.sent().call) {
      book(-amount, sent, now);
    }
  }
}
