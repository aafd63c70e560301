package dev.llmbulkhead.shared;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Meter;
import java.time.Duration;
import java.util.List;
import java.util.Objects;

/**
 * One revision of the limits, as a store keeps it.
 *
 * @param limits all of the limits, which the store hands to other replicas. It enforces the slots,
 *     the budget and the high-priority reserve.
 * @param allowances the quota, reduced to what the store enforces
 */
public record SharedTerms(Limits limits, List<Allowance> allowances) {
  /** Copies the allowances. */
  public SharedTerms {
    Objects.requireNonNull(limits, "limits");
    allowances = List.copyOf(allowances);
  }

  /**
   * An amount that calls spend and time brings back. A call that costs more than the capacity
   * starts when all of it is there, and leaves debt. Debt never exceeds the amount.
   *
   * @param name stays the same from one revision to the next, so that what was spent is kept
   * @param meter what is counted
   * @param capacity the most that is ever available
   * @param amount what comes back in each span; 0 lets nothing through
   * @param span longer than zero
   * @param windowed whether each charge comes back whole, a span after it was made, instead of
   *     steadily
   * @param advisory whether it is a guess, such as a check by the second. Every call is booked on
   *     it, though never into debt, but it denies only a demand with {@link
   *     Gate.Patience#ANYTHING}.
   */
  public record Allowance(
      String name,
      Meter meter,
      long capacity,
      long amount,
      Duration span,
      boolean windowed,
      boolean advisory) {}
}
