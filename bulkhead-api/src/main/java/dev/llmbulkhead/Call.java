package dev.llmbulkhead;

import dev.llmbulkhead.quota.Feedback;

/**
 * A call that is under way. Every method is safe from any thread.
 *
 * <p>Implement this only as a wrapper that forwards to the bulkhead's own: it may gain methods.
 */
public interface Call extends CallInfo {
  /**
   * Reports running totals. Each figure only rises, and an input of 0 means not yet known, so the
   * estimate stands in for it. With a budget the hold becomes input + max(maxOutput, output). After
   * the release, a report changes nothing.
   *
   * <p>A hold may grow past the budget or into another class's floor. Running work is never
   * revoked; new calls are refused meanwhile. Each report returns where the call stands, with a
   * sequence number that rises when the usage or the hold changed.
   */
  UsageReport reportUsage(TokenUsage usage);

  /**
   * Reports running totals once the prompt has been processed, so that only the output still to
   * come stays held: remaining + margin + max(0, output − maxOutput).
   *
   * <p>From then on a plain report counts its new output against the last remaining figure, and a
   * report with less output than the last is ignored.
   *
   * @param remainingOutput how much may still be generated; at most the reservation's maxOutput
   * @param safetyMargin tokens to keep held on top of that
   */
  UsageReport reportProgress(TokenUsage usage, long remainingOutput, long safetyMargin);

  /**
   * Tells the bulkhead what the provider's reply said about its limits. This also works after the
   * release.
   */
  void feedback(Feedback feedback);

  /**
   * Gives back the slot, if it was borrowed at admission. The tokens stay held until the release.
   *
   * @return whether this gave a slot back
   */
  boolean abandonBorrowedConcurrency();
}
