package dev.llmbulkhead.snapshot;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.shared.SharedState;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Optional;

/** The records behind the events, named as in {@link Snapshots}. */
public final class EventRecords {
  private EventRecords() {}

  public record Admitted(CallInfo call, Duration deciding, Duration queued)
      implements BulkheadEvent.Admitted {}

  public record Rejected(
      LlmRequest request,
      CallOptions options,
      Rejection rejection,
      Duration deciding,
      Duration queued)
      implements BulkheadEvent.Rejected {}

  public record UsageReported(CallInfo call, TokenUsage usage, UsageReport report)
      implements BulkheadEvent.UsageReported {}

  public record Released(
      CallInfo call,
      Optional<TokenUsage> usage,
      boolean complete,
      int attempts,
      long held,
      long refunded,
      Duration running,
      TokenUsage charged,
      Optional<BigDecimal> cost)
      implements BulkheadEvent.Released {}

  public record SlotAbandoned(CallInfo call, AbandonCause cause)
      implements BulkheadEvent.SlotAbandoned {}

  public record Bypassed(CallInfo call, Rejection rejection, boolean afterWait)
      implements BulkheadEvent.Bypassed {}

  public record BypassUsageReported(CallInfo call, TokenUsage usage, UsageReport report)
      implements BulkheadEvent.BypassUsageReported {}

  public record BypassReleased(
      CallInfo call, Optional<TokenUsage> usage, TokenUsage charged, Optional<BigDecimal> cost)
      implements BulkheadEvent.BypassReleased {}

  public record Reconfigured(Limits previous, Limits current)
      implements BulkheadEvent.Reconfigured {}

  public record SharedStateChanged(SharedState previous, SharedState current)
      implements BulkheadEvent.SharedStateChanged {}

  public record Deduplicated(LlmRequest request, CallOptions options)
      implements BulkheadEvent.Deduplicated {}
}
