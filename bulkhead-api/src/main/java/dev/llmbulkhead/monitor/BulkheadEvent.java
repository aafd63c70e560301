package dev.llmbulkhead.monitor;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.snapshot.EventRecords;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Optional;

/**
 * Something that happened in a bulkhead. The events of one call reach a listener in order. Events
 * give access to the request, but their {@code toString} shows no prompt text.
 *
 * <p>Later versions may add kinds of events, and fields to each.
 *
 * <p>Listeners run synchronously and outside any lock, so they may call the bulkhead. A thread that
 * is already delivering a call's events also delivers a newer one. With no listener, no event is
 * made.
 *
 * <p>A listener, key function or usage reader that throws never fails the call. It is counted in
 * {@code hookErrors} and logged to the {@code System.Logger} named {@code dev.llmbulkhead}: the
 * first 100 times, then every 1,000th. The log has the exception's type and stack but not its
 * message, which may quote a prompt.
 */
public sealed interface BulkheadEvent {
  /** A call was admitted. */
  sealed interface Admitted extends BulkheadEvent permits EventRecords.Admitted {
    /** Returns the admission, with its request. */
    CallInfo call();

    /** Returns the time spent estimating and deciding. */
    Duration deciding();

    /** Returns the time spent waiting, apart from that. */
    Duration queued();
  }

  /** A call was refused. */
  sealed interface Rejected extends BulkheadEvent permits EventRecords.Rejected {
    /** Returns what it asked for. */
    LlmRequest request();

    /** Returns how it asked. */
    CallOptions options();

    /** Returns why it was refused, with the figures. */
    Rejection rejection();

    /** Returns the time spent estimating and deciding. */
    Duration deciding();

    /** Returns the time spent waiting, apart from that. */
    Duration queued();
  }

  /** A report changed an admitted call's usage or hold. */
  sealed interface UsageReported extends BulkheadEvent permits EventRecords.UsageReported {
    /** Returns the admission. */
    CallInfo call();

    /** Returns its running totals. */
    TokenUsage usage();

    /** Returns where it stands now. */
    UsageReport report();
  }

  /** An admitted call gave its capacity back. */
  sealed interface Released extends BulkheadEvent permits EventRecords.Released {
    /** Returns the admission. */
    CallInfo call();

    /** Returns its final usage, if any is known. */
    Optional<TokenUsage> usage();

    /** Returns whether that usage is the whole of a finished call. */
    boolean complete();

    /**
     * Returns how many {@linkplain CallOptions#within attempts} that usage is the sum of. It is 1
     * for a call that made none.
     */
    int attempts();

    /** Returns the tokens that it held at the end. */
    long held();

    /** Returns the part of them that it had not used. */
    long refunded();

    /** Returns how long the call ran, or zero if it arrived before there was a listener. */
    Duration running();

    /**
     * Returns the tokens that allowances count for it: its usage, with estimates for what the
     * provider did not say, and nothing for attempts that the provider turned away.
     */
    TokenUsage charged();

    /** Returns what those tokens cost; empty if its model has no price. */
    Optional<BigDecimal> cost();
  }

  /** A running call gave back its borrowed slot. */
  sealed interface SlotAbandoned extends BulkheadEvent permits EventRecords.SlotAbandoned {
    /** Returns the admission. */
    CallInfo call();

    /** Returns why the slot went back. */
    AbandonCause cause();
  }

  /** Observe mode ran a call that would have been refused. */
  sealed interface Bypassed extends BulkheadEvent permits EventRecords.Bypassed {
    /** Returns the call, which holds nothing. */
    CallInfo call();

    /** Returns the refusal that was overridden. */
    Rejection rejection();

    /** Returns whether the call had queued first. */
    boolean afterWait();
  }

  /** A report changed a bypassed call's usage. */
  sealed interface BypassUsageReported extends BulkheadEvent
      permits EventRecords.BypassUsageReported {
    /** Returns the call. */
    CallInfo call();

    /** Returns its running totals. */
    TokenUsage usage();

    /** Returns where it stands now, with a hold of 0. */
    UsageReport report();
  }

  /** A bypassed call ended. */
  sealed interface BypassReleased extends BulkheadEvent permits EventRecords.BypassReleased {
    /** Returns the call. */
    CallInfo call();

    /** Returns its final usage, if any is known. */
    Optional<TokenUsage> usage();

    /** Returns the same as {@link Released#charged}. Allowances count a bypassed call too. */
    TokenUsage charged();

    /** Returns what those tokens cost; empty if its model has no price. */
    Optional<BigDecimal> cost();
  }

  /** The limits changed. */
  sealed interface Reconfigured extends BulkheadEvent permits EventRecords.Reconfigured {
    /** Returns the limits before. */
    Limits previous();

    /** Returns the limits after. */
    Limits current();
  }

  /** The store of the shared limits was lost or reached. */
  sealed interface SharedStateChanged extends BulkheadEvent
      permits EventRecords.SharedStateChanged {
    /** Returns the state before. */
    SharedState previous();

    /** Returns the state after. */
    SharedState current();
  }

  /** A call began to follow an identical one. */
  sealed interface Deduplicated extends BulkheadEvent permits EventRecords.Deduplicated {
    /** Returns what it asked for. */
    LlmRequest request();

    /** Returns how it asked. */
    CallOptions options();
  }
}
