package dev.llmbulkhead.spi;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import org.jspecify.annotations.Nullable;

/** One bulkhead's estimator, with what that bulkhead's calls have taught. Safe from any thread. */
public interface Estimation {
  /** A call, as far as it is known when it is estimated. */
  interface Subject {
    /** Returns what is sent. */
    LlmRequest request();

    /** Returns the request's model, else the bulkhead's. */
    String model();

    /** Returns whom the call is for. */
    @Nullable String tenant();

    /** Returns the reservation of this call if it had this much input. */
    Reservation reserving(long input);

    /** Says whether a call with this much input would be refused however idle the bulkhead was. */
    boolean neverFits(long input);
  }

  /**
   * Estimates a call.
   *
   * @param ahead whether the caller may let go of the prompt, and ask with the reservation alone
   */
  Reservation estimate(Subject call, boolean ahead);

  /** Says whether a call's usage could teach anything. It runs no user's code and takes no lock. */
  boolean learnsFrom(LlmRequest request, String model);

  /**
   * Learns from a call that ended with complete usage.
   *
   * @param reserved its reservation, if it had one
   * @param reply what its reply said of itself, if anything
   */
  void learn(
      Subject call,
      @Nullable Reservation reserved,
      Feedback.@Nullable Served reply,
      TokenUsage usage);
}
