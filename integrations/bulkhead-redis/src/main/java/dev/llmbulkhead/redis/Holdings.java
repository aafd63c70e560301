package dev.llmbulkhead.redis;

import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** What this replica holds and has spent, and the part of it that the server has not been sent. */
final class Holdings {
  /** As many as the server keeps. */
  private static final int MOST_PAUSES = 64;

  long slots;
  long tokens;

  /**
   * All charges less refunds, ever. The server keeps the same sum, so a join shows what it missed.
   */
  QuotaCost spent = QuotaCost.NONE;

  private long unsentSlots;
  private long unsentTokens;
  private Map<Long, QuotaCost> unsentSettlements = new HashMap<>();
  private boolean stopsWaiting;

  /** When this replica's own pauses end, by upstream and oldest first. A join repeats them. */
  private final LinkedHashMap<String, Long> pauses = new LinkedHashMap<>();

  private final Set<String> unsentPauses = new HashSet<>();
  private boolean unsentReset;

  /** Resets that the server has not confirmed. A join repeats them. */
  private boolean unconfirmedReset;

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

  void pause(String upstream, long until) {
    forgetPause(upstream);
    if (pauses.size() == MOST_PAUSES) {
      forgetPause(pauses.firstEntry().getKey());
    }
    pauses.put(upstream, until);
    unsentPauses.add(upstream);
  }

  /** Notes that another replica has a later word on an upstream. */
  void overrulePause(String upstream) {
    if (!unsentPauses.contains(upstream)) {
      pauses.remove(upstream);
    }
  }

  private void forgetPause(String upstream) {
    pauses.remove(upstream);
    unsentPauses.remove(upstream);
  }

  void forgetPauses() {
    pauses.clear();
    unsentPauses.clear();
  }

  void reset() {
    forgetPauses();
    unsentReset = true;
    unconfirmedReset = true;
  }

  boolean awaitsReset() {
    return unconfirmedReset;
  }

  void confirmReset() {
    unconfirmedReset = unsentReset;
  }

  void setStopsWaiting(boolean stops) {
    stopsWaiting = stops;
  }

  boolean hasNews() {
    return unsentSlots != 0
        || unsentTokens != 0
        || unsentReset
        || !unsentPauses.isEmpty()
        || stopsWaiting
        || !unsentSettlements.isEmpty();
  }

  /** Returns the changes, for a step. */
  Exchange.News takeChanges(long now) {
    return take(unsentSlots, unsentTokens, unsentSettlements, now);
  }

  /** Returns the totals, for a join. */
  Exchange.News takeTotals(long now) {
    unsentReset = unconfirmedReset;
    pauses.forEach(
        (upstream, until) -> {
          if (until - now > 0) {
            unsentPauses.add(upstream);
          }
        });
    return take(slots, tokens, Map.of(), now);
  }

  private Exchange.News take(long slots, long tokens, Map<Long, QuotaCost> settled, long now) {
    var news =
        new Exchange.News(slots, tokens, settled, pausesLeft(now), unsentReset, stopsWaiting);
    unsentSlots = 0;
    unsentTokens = 0;
    unsentSettlements = new HashMap<>();
    unsentPauses.clear();
    unsentReset = false;
    stopsWaiting = false;
    return news;
  }

  private Map<String, Long> pausesLeft(long now) {
    if (unsentPauses.isEmpty()) {
      return Map.of();
    }
    var left = new LinkedHashMap<>(pauses);
    left.keySet().retainAll(unsentPauses);
    left.replaceAll((upstream, until) -> Math.max(0, until - now));
    return left;
  }
}
