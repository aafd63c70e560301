package dev.llmbulkhead.simulator.quota;

import java.time.Duration;
import java.util.Map;

/** What a judge says to an arriving call. */
public sealed interface Verdict {
  /** Returns the provider's rate-limit headers as of the arrival, with names in lower case. */
  Map<String, String> headers();

  /** The call runs. Report its output, then finish it. */
  non-sealed interface Accepted extends Verdict {
    /** Notes that the model has produced {@code tokens} more. */
    void produce(long tokens);

    /** Ends the call, and settles its charge where the rule does. Finishing again does nothing. */
    void finish();

    /** Returns what this call has cost against {@code limit} so far. */
    long charged(Limit limit);
  }

  /**
   * The call is throttled.
   *
   * @param limit the limit with the longest wait
   * @param retryAfter the true wait until the call would fit, which not every provider tells
   * @param tooLarge whether the call exceeds the whole limit, so that no wait helps
   */
  record Refused(
      int status,
      Map<String, String> headers,
      String body,
      Limit limit,
      Duration retryAfter,
      boolean tooLarge)
      implements Verdict {}
}
