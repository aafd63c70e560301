package dev.llmbulkhead;

import dev.llmbulkhead.limits.ClassLimits;
import java.util.Optional;

/**
 * The capacity that a call met.
 *
 * @param slotsInUse slots held
 * @param maxConcurrent slots there are; below the configured figure after the provider said that it
 *     is overloaded
 * @param pending calls waiting
 * @param maxQueue calls that may wait
 * @param tokens the budget's figures; empty without a budget
 * @param remainder what lies above the classes' floors; empty without classes
 * @param admissionClass the call's own class; empty without classes
 */
public record Capacity(
    int slotsInUse,
    int maxConcurrent,
    int pending,
    int maxQueue,
    Optional<Tokens> tokens,
    Optional<Remainder> remainder,
    Optional<ClassUse> admissionClass) {

  /**
   * The token budget, as one call sees it.
   *
   * @param budget the whole budget
   * @param held tokens held by running calls
   * @param ceiling the part of the budget open to this call's priority
   * @param requested tokens that this call needs
   */
  public record Tokens(long budget, long held, long ceiling, long requested) {
    /** Returns the tokens that are free below the ceiling. */
    public long available() {
      return Math.max(0, ceiling - held);
    }
  }

  /**
   * The capacity that no floor protects, which all classes borrow from.
   *
   * @param slots slots above the sum of the floors
   * @param slotsInUse how many of them are borrowed
   * @param tokens tokens above the sum of the floors
   * @param tokensHeld how many of them are borrowed
   */
  public record Remainder(int slots, int slotsInUse, long tokens, long tokensHeld) {}

  /**
   * One class's limits and use.
   *
   * @param name the class
   * @param limits its floors and ceilings
   * @param slotsInUse slots that it holds
   * @param tokensHeld tokens that it holds
   */
  public record ClassUse(String name, ClassLimits limits, int slotsInUse, long tokensHeld) {
    /** Returns the slots held within the floor. */
    public int protectedSlots() {
      return Math.min(slotsInUse, limits.slotFloor());
    }

    /** Returns the slots held above the floor. */
    public int borrowedSlots() {
      return slotsInUse - protectedSlots();
    }

    /** Returns the tokens held within the floor. */
    public long protectedTokens() {
      return Math.min(tokensHeld, limits.tokenFloor());
    }

    /** Returns the tokens held above the floor. */
    public long borrowedTokens() {
      return tokensHeld - protectedTokens();
    }
  }
}
