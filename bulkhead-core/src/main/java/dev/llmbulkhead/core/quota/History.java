package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.Meter;
import java.util.Arrays;

/**
 * What this bulkhead has spent on every meter, limited or not: running totals, and what they were
 * at the start of each recent second. Feedback is read against it.
 */
final class History {
  /** How far back the past is known. */
  static final int SECONDS = 128;

  /** Calls sent this close together may reach the provider in another order. */
  private static final long OVERTAKING = Nanos.SECOND / 4;

  private final Amounts totals = new Amounts();
  private final Amounts held = new Amounts();
  private final Amounts[] past = new Amounts[SECONDS];
  private long second;
  private long calls;

  // Up-front charges in the current span of OVERTAKING, and in the one before.
  private Amounts takenNow = new Amounts();
  private Amounts takenBefore = new Amounts();
  private long span;

  History() {
    Arrays.fill(past, new Amounts());
  }

  /** Moves on to {@code now}, before anything is booked at that time. */
  void advance(long now) {
    long current = now / Nanos.SECOND;
    if (current > second) {
      Amounts then = totals.copy();
      for (long s = Math.max(second + 1, current - SECONDS + 1); s <= current; s++) {
        past[row(s)] = then;
      }
      second = current;
    }
    if (now / OVERTAKING > span) {
      takenBefore = now / OVERTAKING == span + 1 ? takenNow : new Amounts();
      takenNow = new Amounts();
      span = now / OVERTAKING;
    }
  }

  void spend(Meter meter, long amount) {
    totals.add(meter, amount);
  }

  /** Books the up-front charge of a call that now runs. */
  void take(Amounts costs) {
    totals.add(costs, 1);
    held.add(costs, 1);
    takenNow.add(costs, 1);
  }

  /** Notes that a call with this up-front charge has ended. */
  void release(Amounts costs) {
    held.add(costs, -1);
  }

  /** Returns the up-front charges of the calls that are still running. */
  long held(Meter meter) {
    return held.get(meter);
  }

  /** Returns the number of the last call that was stamped. */
  long lastCall() {
    return calls;
  }

  /** Gives a stamp the next place in the order of sending. */
  void number(Stamp stamp, long now) {
    stamp.call = ++calls;
    stamp.time = now;
  }

  /** Records in a stamp what has been spent and is held. */
  void describe(Stamp stamp) {
    stamp.totals = totals.copy();
    stamp.nearFrom = (span - 1) * OVERTAKING;
    stamp.near = takenNow.copy();
    stamp.near.add(takenBefore, 1);
    stamp.heldOutput = held(Meter.OUTPUT_TOKENS);
  }

  long total(Meter meter) {
    return totals.get(meter);
  }

  /** Returns what has been spent after a stamp. */
  long since(Meter meter, Stamp stamp) {
    return total(meter) - stamp.totals.get(meter);
  }

  /** Returns what has been spent since the start of the second in which {@code time} falls. */
  long since(Meter meter, long time) {
    long from = Math.max(Math.max(0, time) / Nanos.SECOND, second - SECONDS + 1);
    return from > second ? 0 : total(meter) - past[row(from)].get(meter);
  }

  private static int row(long second) {
    return (int) (second % SECONDS);
  }
}
