package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Meter;

/**
 * Charges that are booked without reading the clock, which costs more than the rest of an
 * admission. The ledger opens a tab only while calls come microseconds apart, with room for a tenth
 * of a millisecond's refill that is already available. At the next clock read the whole tab counts
 * as spent just then. That errs only on the safe side, and by no more than the room.
 */
final class Tab {
  /** The room of a tab is this much time's worth of each rate. */
  static final long WORTH = 100_000;

  /** A tab ends after so many calls, even where no rate bounds it. */
  static final long MOST_CALLS = 4096;

  final Stamp stamp;

  private final ChargingRule rule;
  private final Amounts room;
  private final Amounts left;

  Tab(ChargingRule rule, Amounts room) {
    this.stamp = new Stamp(rule, true);
    this.rule = rule;
    this.room = room;
    this.left = room.copy();
  }

  boolean fits(long in, long out) {
    return left.requests > 0
        && in <= left.input
        && out <= left.output
        && rule.upFront(Meter.TOKENS, in, out) <= left.tokens;
  }

  void take(long in, long out) {
    left.requests--;
    left.tokens -= rule.upFront(Meter.TOKENS, in, out);
    left.input -= in;
    left.output -= out;
  }

  /** Settles a call that was taken on this tab. Returns whether that changed its cost. */
  boolean settle(Charge charge, long in, long out, long cacheRead, boolean complete) {
    long onTokens = change(Meter.TOKENS, charge, in, out, cacheRead, complete);
    long onInput = change(Meter.INPUT_TOKENS, charge, in, out, cacheRead, complete);
    long onOutput = change(Meter.OUTPUT_TOKENS, charge, in, out, cacheRead, complete);
    left.tokens -= onTokens;
    left.input -= onInput;
    left.output -= onOutput;
    return (onTokens | onInput | onOutput) != 0;
  }

  private long change(
      Meter meter, Charge charge, long in, long out, long cacheRead, boolean complete) {
    long charged = rule.upFront(meter, charge.input, charge.output);
    return rule.settled(meter, charged, in, out, cacheRead, complete) - charged;
  }

  /** Returns whether overruns have taken the tab past its room. */
  boolean isOverdrawn() {
    return (left.tokens | left.input | left.output) < 0;
  }

  long spent(Meter meter) {
    return room.get(meter) - left.get(meter);
  }
}
