package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Nanos;

/**
 * The guess that a provider is overloaded by the number of calls at once, not by their rate. It is
 * made when overloads come only with the most calls in flight, and dropped when they go on under
 * it.
 */
final class Crowding {
  private static final int NONE = Integer.MAX_VALUE;
  private static final int FEWEST_CALLS = 4;
  private static final int OVERLOADS_TO_CAP = 3;
  private static final int OVERLOADS_TO_DROP = 5;

  /**
   * More calls are tried after a few successes at the cap, or up to this many if tries have failed.
   */
  private static final int RAREST_TRY = 200;

  private static final long MEMORY = 2 * Nanos.MINUTE;

  private final Trial trial = new Trial();
  private int cap = NONE;
  private int mostServed;
  private int overloads;
  private int successes;
  private int nextTry;
  private int retry;
  private long lastFelt;
  private long droppedAt = Nanos.LONG_AGO;

  int cap(long now) {
    if (cap != NONE && now - lastFelt > MEMORY) {
      moveTo(NONE, 0, now);
    }
    return cap;
  }

  /** Returns 0 if the cap lets a call go, else the time until the cap is forgotten. */
  long delay(int inFlight, Leeway leeway, long now) {
    boolean holds =
        inFlight >= cap(now)
            && (leeway == Leeway.WAITS || (leeway != Leeway.NONE && trial.isUpheld(now)));
    return holds ? lastFelt + MEMORY + 1 - now : 0;
  }

  /** Counts a call's fate, and returns whether the cap accounts for its failure. */
  boolean count(Send send, long now) {
    boolean overloaded = send.fate == Send.Fate.OVERLOADED;
    if (send.inFlight > cap(now)) {
      trial.count(overloaded, 0.2, now);
    } else if (overloaded && (send.paced || cap != NONE)) {
      // In a flood, calls at once cannot be told from calls a second.
      overloaded(send, now);
    } else if (!send.failed()) {
      mostServed = Math.max(mostServed, send.inFlight);
      lastFelt = send.inFlight == cap ? now : lastFelt;
      if (send.inFlight == cap && ++successes >= nextTry) {
        overloads = Math.max(0, overloads - nextTry / (RAREST_TRY / 4));
        moveTo(cap + 1 + (nextTry > FEWEST_CALLS ? 0 : cap / 8), FEWEST_CALLS, now);
      }
    }
    return overloaded && send.inFlight > cap;
  }

  private void overloaded(Send send, long now) {
    // One call too many fails nearly always, so a cap that has served many was not the cause.
    boolean crowded =
        mostServed >= FEWEST_CALLS
            && successes < 2 * FEWEST_CALLS
            && send.inFlight >= 0.9 * Math.min(cap, mostServed);
    overloads = crowded ? overloads + 1 : cap == NONE ? 0 : overloads + 2;
    if (cap != NONE && overloads >= OVERLOADS_TO_DROP) {
      moveTo(NONE, 0, now);
      droppedAt = now;
    } else if (crowded
        && (cap != NONE || overloads >= OVERLOADS_TO_CAP)
        && now - droppedAt > 5 * MEMORY) {
      overloads = cap == NONE ? 0 : overloads;
      retry = cap == NONE ? 2 * FEWEST_CALLS : Math.min(4 * retry, RAREST_TRY);
      moveTo(Math.min(send.inFlight - 1, mostServed), retry, now);
    }
  }

  private void moveTo(int cap, int nextTry, long now) {
    this.cap = cap;
    this.nextTry = nextTry;
    successes = 0;
    lastFelt = now;
  }
}
