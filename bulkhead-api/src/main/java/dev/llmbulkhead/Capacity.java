package dev.llmbulkhead;

import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.Optional;

/** The capacity that a call met. */
public sealed interface Capacity permits Snapshots.Capacity {
  /** Returns slots held. */
  int slotsInUse();

  /** Returns slots there are, as configured. Feedback does not lower this. */
  int maxConcurrent();

  /** Returns calls waiting. */
  int pending();

  /** Returns calls that may wait. */
  int maxQueue();

  /** Returns the budget's figures; empty without a budget. */
  Optional<Tokens> tokens();

  /** Returns what lies above the classes' floors; empty without classes. */
  Optional<Remainder> remainder();

  /** Returns the call's own class; empty without classes. */
  Optional<ClassUse> admissionClass();

  /** The token budget, as one call sees it. */
  sealed interface Tokens permits Snapshots.Tokens {
    /** Returns the whole budget. */
    long budget();

    /** Returns tokens held by running calls. */
    long held();

    /** Returns the part of the budget open to this call's priority. */
    long ceiling();

    /** Returns tokens that this call needs. */
    long requested();

    /** Returns the tokens that are free below the ceiling. */
    default long available() {
      return Math.max(0, ceiling() - held());
    }
  }

  /** The capacity that no floor protects, which all classes borrow from. */
  sealed interface Remainder permits Snapshots.Remainder {
    /** Returns slots above the sum of the floors. */
    int slots();

    /** Returns how many of them are borrowed. */
    int slotsInUse();

    /** Returns tokens above the sum of the floors. */
    long tokens();

    /** Returns how many of them are borrowed. */
    long tokensHeld();
  }

  /** One class's limits and use. */
  sealed interface ClassUse permits Snapshots.ClassUse {
    /** Returns the class. */
    String name();

    /** Returns its floors and ceilings. */
    ClassLimits limits();

    /** Returns slots that it holds. */
    int slotsInUse();

    /** Returns tokens that it holds. */
    long tokensHeld();

    /** Returns the slots held within the floor. */
    default int protectedSlots() {
      return Math.min(slotsInUse(), limits().slotFloor());
    }

    /** Returns the slots held above the floor. */
    default int borrowedSlots() {
      return slotsInUse() - protectedSlots();
    }

    /** Returns the tokens held within the floor. */
    default long protectedTokens() {
      return Math.min(tokensHeld(), limits().tokenFloor());
    }

    /** Returns the tokens held above the floor. */
    default long borrowedTokens() {
      return tokensHeld() - protectedTokens();
    }
  }
}
