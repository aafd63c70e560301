package dev.llmbulkhead.redis;

import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import java.util.HashMap;
import java.util.Map;

/** What this replica holds and has spent, and the part of it that the server has not been sent. */
final class Holdings {
  long slots;
  long tokens;

  /**
   * All charges less refunds, ever. The server keeps the same sum, so a join shows what it missed.
   */
  QuotaCost spent = QuotaCost.NONE;

  private long unsentSlots;
  private long unsentTokens;
  private Map<Long, QuotaCost> unsentSettlements = new HashMap<>();
  private long pausedUntil = System.nanoTime();
  private boolean unsentPause;
  private boolean stopsWaiting;

  /** Adds a call that the server has booked. */
  void granted(Gate.Demand demand) {
    slots += demand.slots();
    tokens += demand.tokens();
    spent = spent.plus(demand.cost());
  }

  void change(long moreSlots, long moreTokens) {
    slots += moreSlots;
    tokens += moreTokens;
    unsentSlots += moreSlots;
    unsentTokens += moreTokens;
  }

  void settle(long grantedAt, QuotaCost change) {
    spent = spent.plus(change);
    unsentSettlements.merge(grantedAt, change, QuotaCost::plus);
  }

  void pauseUntil(long time) {
    if (time - pausedUntil > 0) {
      pausedUntil = time;
      unsentPause = true;
    }
  }

  void setStopsWaiting(boolean stops) {
    stopsWaiting = stops;
  }

  boolean hasNews() {
    return unsentSlots != 0
        || unsentTokens != 0
        || unsentPause
        || stopsWaiting
        || !unsentSettlements.isEmpty();
  }

  /** Returns the changes, for a step. */
  Exchange.News takeChanges(long now) {
    return take(unsentSlots, unsentTokens, unsentSettlements, unsentPause ? pausedUntil - now : 0);
  }

  /** Returns the totals, for a join. */
  Exchange.News takeTotals(long now) {
    return take(slots, tokens, Map.of(), pausedUntil - now);
  }

  private Exchange.News take(long slots, long tokens, Map<Long, QuotaCost> settled, long pause) {
    var news = new Exchange.News(slots, tokens, settled, Math.max(0, pause), stopsWaiting);
    unsentSlots = 0;
    unsentTokens = 0;
    unsentSettlements = new HashMap<>();
    unsentPause = false;
    stopsWaiting = false;
    return news;
  }
}
