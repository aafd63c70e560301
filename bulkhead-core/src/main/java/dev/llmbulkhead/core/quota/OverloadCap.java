package dev.llmbulkhead.core.quota;

import org.jspecify.annotations.Nullable;

/**
 * Lowers concurrency while the provider says that it is overloaded: a cut by a share, at most once
 * for each round of calls, and a recovery by steps.
 */
final class OverloadCap {
  static final int NONE = Integer.MAX_VALUE;

  private static final double CUT = 0.7;

  /** Ten successes make up for one overload, so a low rate of errors lowers nothing. */
  private static final double SUCCESS_WEIGHT = 0.1;

  /** Overloads further apart than this are not "repeated". */
  private static final long MEMORY = Nanos.MINUTE;

  /** After this long without an overload the cap is lifted, however few calls there were. */
  private static final long LIFETIME = 5 * Nanos.MINUTE;

  private int cap = NONE;
  private double strikes;
  private long lastOverload;
  private long lastCallBeforeCut = -1;
  private int slotsAtCut;
  private int successes;

  int cap() {
    return cap;
  }

  boolean isAtRest() {
    return cap == NONE && strikes == 0;
  }

  void expire(long now) {
    if (now - lastOverload > LIFETIME) {
      cap = NONE;
      strikes = 0;
    }
  }

  /** Counts an overload, and returns whether it lowered the cap. */
  boolean overloaded(@Nullable Stamp sent, int slotsInUse, long lastCall, long now) {
    if (sent != null ? sent.call <= lastCallBeforeCut : slotsInUse > cap) {
      return false;
    }
    strikes = now - lastOverload > MEMORY ? 1 : strikes + 1;
    lastOverload = now;
    if (strikes < Math.max(1.5, slotsInUse * SUCCESS_WEIGHT)) {
      return false;
    }
    slotsAtCut = Math.clamp(slotsInUse, 1, cap);
    cap = Math.max(1, (int) (slotsAtCut * CUT));
    lastCallBeforeCut = lastCall;
    strikes = 0;
    successes = 0;
    return true;
  }

  /**
   * Counts a call that was not turned away. Up to where the trouble began, each round of successes
   * adds a slot; well past that, each success does, until all the configured slots are back.
   */
  void succeeded(Stamp sent, int configured, long now) {
    strikes = Math.max(0, strikes - SUCCESS_WEIGHT);
    if (cap == NONE || sent.call <= lastCallBeforeCut) {
      return;
    }
    boolean clear = cap > slotsAtCut + slotsAtCut / 8 || now - lastOverload > MEMORY;
    if (clear || ++successes >= cap) {
      successes = 0;
      cap = cap + 1 >= configured ? NONE : cap + 1;
    }
  }
}
