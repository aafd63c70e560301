package dev.llmbulkhead.monitor;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.shared.SharedState;
import java.time.Duration;
import java.util.Optional;

/**
 * Something that happened in a bulkhead. The events of one call reach a listener in order. Events
 * give access to the request, but their {@code toString} shows no prompt text.
 */
public sealed interface BulkheadEvent {
  /**
   * A call was admitted.
   *
   * @param call the admission, with its request
   * @param deciding the time spent estimating and deciding
   * @param queued the time spent waiting, apart from that
   */
  record Admitted(CallInfo call, Duration deciding, Duration queued) implements BulkheadEvent {}

  /**
   * A call was refused.
   *
   * @param request what it asked for
   * @param options how it asked
   * @param rejection why, with the figures
   * @param deciding the time spent estimating and deciding
   * @param queued the time spent waiting, apart from that
   */
  record Rejected(
      LlmRequest request,
      CallOptions options,
      Rejection rejection,
      Duration deciding,
      Duration queued)
      implements BulkheadEvent {}

  /**
   * A report changed an admitted call's usage or hold.
   *
   * @param call the admission
   * @param usage its running totals
   * @param report where it stands now
   */
  record UsageReported(CallInfo call, TokenUsage usage, UsageReport report)
      implements BulkheadEvent {}

  /**
   * An admitted call gave its capacity back.
   *
   * @param call the admission
   * @param usage its final usage, if any is known
   * @param complete whether that usage is the whole of a finished call
   * @param held the tokens that it held at the end
   * @param refunded the part of them that it had not used
   */
  record Released(
      CallInfo call, Optional<TokenUsage> usage, boolean complete, long held, long refunded)
      implements BulkheadEvent {}

  /**
   * A running call gave back its borrowed slot.
   *
   * @param call the admission
   * @param cause why
   */
  record SlotAbandoned(CallInfo call, AbandonCause cause) implements BulkheadEvent {}

  /**
   * Observe mode ran a call that would have been refused.
   *
   * @param call the call, which holds nothing
   * @param rejection the refusal that was overridden
   * @param afterWait whether the call had queued first
   */
  record Bypassed(CallInfo call, Rejection rejection, boolean afterWait) implements BulkheadEvent {}

  /**
   * A report changed a bypassed call's usage.
   *
   * @param call the call
   * @param usage its running totals
   * @param report where it stands now, with a hold of 0
   */
  record BypassUsageReported(CallInfo call, TokenUsage usage, UsageReport report)
      implements BulkheadEvent {}

  /**
   * A bypassed call ended.
   *
   * @param call the call
   * @param usage its final usage, if any is known
   */
  record BypassReleased(CallInfo call, Optional<TokenUsage> usage) implements BulkheadEvent {}

  /**
   * The limits changed.
   *
   * @param previous the limits before
   * @param current the limits after
   */
  record Reconfigured(Limits previous, Limits current) implements BulkheadEvent {}

  /**
   * The store of the shared limits was lost or reached.
   *
   * @param previous the state before
   * @param current the state after
   */
  record SharedStateChanged(SharedState previous, SharedState current) implements BulkheadEvent {}

  /**
   * A call began to follow an identical one.
   *
   * @param request what it asked for
   * @param options how it asked
   */
  record Deduplicated(LlmRequest request, CallOptions options) implements BulkheadEvent {}
}
