package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Rate;
import java.util.ArrayDeque;

/**
 * Our picture of one of the provider's own counters. Between replies it follows our charges. Each
 * reply sets it anew, to the remainder given less all that we have booked since that call was sent,
 * and so takes in other users of the key and the errors of our estimates.
 */
abstract sealed class Mirror extends Allowance permits BucketMirror, WindowMirror {
  private static final int MOST_REPLIES = 256;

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

  /** The readings of the latest call to have replied, which is last, and of those near it. */
  private final ArrayDeque<Reply> replies = new ArrayDeque<>();

  private boolean isBlank = true;

  private record Reply(Stamp sent, long cost, Reading reading) {}

  Mirror(int slot, Rate rate, ChargingRule rule, History history) {
    super(rate.meter());
    this.slot = slot;
    this.rate = rate;
    this.rule = rule;
    this.history = history;
  }

  /** Returns whether the reply of a clearly later call has already been taken in. */
  final boolean isOutOfDate(Stamp sent) {
    return !replies.isEmpty() && sent.time < replies.getLast().sent().nearFrom;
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
    Reply last = replies.peekLast();
    if (last == null || sent.call > last.sent().call) {
      replies.addLast(new Reply(sent, cost, reading));
    } else {
      replies.addFirst(new Reply(sent, sent == last.sent() ? 0 : cost, reading));
    }
    Reply latest = replies.getLast();
    replies.removeIf(reply -> reply.sent().time < latest.sent().nearFrom);

    long near = latest.sent().near.get(meter);
    long unanswered = near;
    long lowest = latest.reading().remaining();
    for (Reply reply : replies) {
      unanswered -= reply.cost();
      // A wider gap than overtaking explains means that the counter was cleared in between.
      long gap = latest.reading().remaining() - reply.reading().remaining();
      if (gap <= 2 * near || reply.sent() == latest.sent()) {
        lowest = Math.min(lowest, reply.reading().remaining());
      }
    }
    if (replies.size() > MOST_REPLIES) {
      replies.removeFirst();
    }
    double doubt = isBlank ? 0 : (double) Math.max(0, unanswered);
    correct(latest.reading().withRemaining(lowest), latest.sent(), doubt, now);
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
    if (replies.isEmpty() || sent.call > replies.getLast().sent().call) {
      book(-amount, sent, now);
    }
  }
}
