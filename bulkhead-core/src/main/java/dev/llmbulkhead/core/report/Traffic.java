package dev.llmbulkhead.core.report;

import dev.llmbulkhead.Rejection.Limit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Whose calls wait and whose have started, which the statistics do not say.
 *
 * @param waiting each tenant's waiters in each class, those of the oldest call first
 * @param started the latest calls of tenants to start
 */
public record Traffic(List<Waiting> waiting, List<Started> started) {
  /**
   * One tenant's waiters in one class.
   *
   * @param longest the nanoseconds that the oldest has waited
   * @param limit what holds that one
   */
  public record Waiting(
      @Nullable String tenant,
      @Nullable String admissionClass,
      int calls,
      long longest,
      @Nullable Limit limit) {}

  /** One call, with the tokens that it reserved, or 0 if nothing counts them. */
  public record Started(String tenant, long tokens) {}
}
