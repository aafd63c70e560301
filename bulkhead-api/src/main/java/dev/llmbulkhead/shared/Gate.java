package dev.llmbulkhead.shared;

import dev.llmbulkhead.limits.Limits;
import java.time.Duration;
import java.util.concurrent.CompletionStage;

/**
 * One replica's way to the shared limits. The bulkhead first books a call against its own limits,
 * then asks the gate, and undoes the booking unless the gate grants it.
 *
 * <p>No method is called under the bulkhead's lock, and none may block. Calls that concern capacity
 * come one at a time, in the order in which the bulkhead decided them, so a release reaches the
 * gate before the call that takes its place. Every stage must complete within a short, bounded
 * time.
 */
public interface Gate {
  /** Asks for capacity. A stage that fails counts as {@link Unavailable}. */
  CompletionStage<Answer> admit(Demand demand);

  /** Says that no call waits any longer, so that nothing need be kept for this replica. */
  void stopWaiting();

  /**
   * Tells the other replicas, and those that join meanwhile, that a provider has asked for a pause.
   * The store denies no call for it: each replica holds back that upstream's calls itself. The
   * latest pause of an upstream replaces the one before, and a store may forget some of many.
   *
   * @param upstream an opaque digest, or "" for calls that name no upstream
   * @param length zero ends the pause
   */
  void pause(String upstream, Duration length);

  /**
   * Forgets what was spent of the quota, and all pauses, for all replicas. If the store cannot be
   * reached, that holds here at once, and for the others when it is back.
   */
  void resetQuota();

  /**
   * Offers limits to all replicas. The store takes them only if their revision is above its own.
   *
   * @return the store's limits afterwards; it fails if the store cannot be reached
   */
  CompletionStage<Limits> propose(SharedTerms terms);

  /** Takes on limits that the store could not be asked about, and offers them once it can be. */
  void proposeLater(SharedTerms terms);

  /** Returns what this replica knows now, without asking the store. */
  SharedStats stats();

  /** Leaves the store. The bulkhead is closed, and holds nothing. */
  void close();

  /**
   * What a call needs.
   *
   * @param slots 1, or 0 for a further attempt of a running call, which needs only quota
   * @param tokens its part of the token budget
   * @param highPriority whether it may use the budget's reserve
   * @param cost its charge on the quota
   * @param patience what it will wait for if it is denied
   */
  record Demand(int slots, long tokens, boolean highPriority, QuotaCost cost, Patience patience) {}

  /** After a denial that a call waits out, the gate owes {@link Listener#mayRetry}. */
  enum Patience {
    /** The call is refused. */
    NONE,
    /** The call waits if a slot is lacking. */
    SLOT,
    /** The call waits for whatever is lacking. */
    ANYTHING;

    /** Returns whether a call waits after {@code denial}. */
    public boolean waitsOut(Denial denial) {
      return this == ANYTHING || (this == SLOT && denial.lacksSlot());
    }
  }

  /** The outcome of {@link #admit}. */
  sealed interface Answer permits Hold, Denial, Unavailable {}

  /** A grant. It stands for as long as the replica lives, until it is resized to nothing. */
  non-sealed interface Hold extends Answer {
    /** Sets what the call holds from now on, past the limits if need be. */
    void resize(int slots, long tokens);

    /** Corrects the call's charge on the quota. */
    void settle(QuotaCost change);
  }

  /**
   * A call does not fit, and has spent nothing.
   *
   * @param lacksSlot whether no slot is free
   * @param lacksTokens whether too few tokens are free
   * @param quotaDelay how long until the quota could allow it; zero if it does now, and {@link
   *     java.time.temporal.ChronoUnit#FOREVER} while a rate is 0
   * @param leastDelay a wait that it is sure to have, whatever running calls give back
   * @param alone whether the replica decided alone, because the store cannot be reached
   */
  record Denial(
      boolean lacksSlot,
      boolean lacksTokens,
      Duration quotaDelay,
      Duration leastDelay,
      boolean alone)
      implements Answer {}

  /** The store cannot be reached, and the call is refused without waiting. */
  record Unavailable() implements Answer {}

  /** What a gate tells its bulkhead, from any thread but never under a lock. None of it blocks. */
  interface Listener {
    /** Returns the terms that this replica would offer for {@code limits}. */
    SharedTerms termsOf(Limits limits);

    /** Says that a denied call should ask again. It may be said in vain. */
    void mayRetry();

    /** Gives the store's limits, when they may differ from those that the replica has. */
    void limitsChanged(Limits limits);

    /** Gives another replica's {@link Gate#pause}, and what is left of it. Zero ends it. */
    void paused(String upstream, Duration left);

    /** Says that another replica has called {@link Gate#resetQuota}. */
    void quotaReset();

    /** Says that the store was lost or reached. Changes are told in order. */
    void stateChanged(SharedState previous, SharedState current);
  }
}
