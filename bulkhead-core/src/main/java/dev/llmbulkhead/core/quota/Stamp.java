package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule;
import org.jspecify.annotations.Nullable;

/**
 * The ledger as it stood just after a call was booked. A reply describes the provider at about that
 * moment, so this is what its remainders are compared with. The calls of one {@link Tab} share one.
 */
final class Stamp {
  private static final Amounts NOTHING = new Amounts();

  /** The rule that priced the call. */
  final ChargingRule rule;

  /** Whether it is a tab's, whose calls are not in {@link History#held}. */
  final boolean shared;

  /** The call's place in the order of sending, from 1. */
  long call;

  long time;

  /** All that had been spent, by meter. */
  Amounts totals = NOTHING;

  /** The charges of the calls that this one may overtake, itself included, and since when. */
  Amounts near = NOTHING;

  long nearFrom;

  /** The output tokens held by running calls, this one included. */
  long heldOutput;

  /** What each mirror believed the provider to have left, by {@link Mirror#slot}. */
  double @Nullable [] expected;

  Stamp(ChargingRule rule, boolean shared) {
    this.rule = rule;
    this.shared = shared;
  }
}
