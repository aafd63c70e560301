package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.Claim;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The waiters whose callers are themselves running calls of this bulkhead. Those calls hold their
 * capacity until the waiter has run, so it must never wait for that capacity, nor behind a call
 * that does.
 */
final class Nesting {
  private final Ledger ledger;
  private final Set<Waiter> waiters = new LinkedHashSet<>();

  /** A ledger that holds only what the blocked calls do; made when needed. */
  private @Nullable Ledger blockedOnly;

  Nesting(Ledger ledger) {
    this.ledger = ledger;
  }

  void add(Waiter waiter) {
    if (waiter.claim.isNested()) {
      waiters.add(waiter);
      changed();
    }
  }

  void remove(Waiter waiter) {
    if (waiters.remove(waiter)) {
      changed();
    }
  }

  void changed() {
    blockedOnly = null;
  }

  /** Returns the calls that cannot end before a nested waiter, or {@code newcomer}, has run. */
  Set<Claim> blocked(@Nullable Contender newcomer) {
    Set<Claim> blocked = new HashSet<>();
    waiters.forEach(waiter -> addCallers(waiter.claim, blocked));
    if (newcomer != null) {
      addCallers(newcomer, blocked);
    }
    return blocked;
  }

  private static void addCallers(Contender claim, Set<Claim> blocked) {
    Contender caller = claim.caller();
    while (caller != null && blocked.add(caller)) {
      caller = caller.caller();
    }
  }

  /** Returns the limit that only blocked calls could make room in for {@code claim}, if any. */
  @Nullable Obstacle deadlock(Contender claim) {
    Obstacle obstacle = ledger.holdingOnly(blocked(claim)).checkCopyOf(claim);
    // A limit of 0 is a pause, which an operator ends.
    return obstacle != null && ledger.holdingOnly(Set.of()).checkCopyOf(claim) == null
        ? obstacle
        : null;
  }

  /** Returns a nested waiter that fits now, but stands behind a call that needs it to run. */
  @Nullable Waiter next(Backlogs backlogs) {
    for (Waiter waiter : waiters) {
      if (backlogs.headsBefore(waiter).anyMatch(head -> mayNeedCallersOf(waiter, head.claim))
          && backlogs.check(waiter) == null) {
        waiter.claim.outOfTurn = true;
        return waiter;
      }
    }
    return null;
  }

  /** The callers hold slots and tokens, and their upstream counts them as in flight. */
  private boolean mayNeedCallersOf(Waiter waiter, Contender head) {
    if (blockedOnly == null) {
      blockedOnly = ledger.holdingOnly(blocked(null));
    }
    return blockedOnly.checkCopyOf(head) != null
        || (ledger
                .providers()
                .destinationOf(head)
                .equals(ledger.providers().destinationOf(waiter.claim))
            && ledger.providers().upstreamDelay(head) > 0);
  }
}
