package dev.llmbulkhead.core;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.core.queue.Contender;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.shared.Gate;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One call, from its arrival to its release. It is the ledger's claim and the user's permit in one
 * object, and what few calls need is in {@link Extras}, so that a plain call allocates only this.
 */
class Ticket extends Contender implements Permit {
  final Bulkhead bulkhead;
  final LlmRequest request;
  final CallOptions options;

  /** The limits at the grant. */
  @Nullable Limits limits;

  // The usage so far. These and all of the extras are guarded by the bulkhead's lock.
  long input;
  long output;
  int sequence;
  boolean hasUsage;
  boolean ended;
  @Nullable Extras extras;

  /** The state of features that most calls do not use. */
  static final class Extras {
    @Nullable String id;
    Events.@Nullable Mailbox mailbox;
    @Nullable Rejection bypassed;
    @Nullable Attempts attempts;

    /** The call that this is an attempt of. */
    @Nullable Ticket parent;

    /** What it holds and has paid under shared limits. */
    Gate.@Nullable Hold sharedHold;

    long cacheRead;
    long cacheWrite;
    long reasoning;

    boolean progressive;
    long remainingOutput;
    long safetyMargin;
  }

  Ticket(Bulkhead bulkhead, LlmRequest request, CallOptions options) {
    super(bulkhead.accountOf(options), options.priority());
    this.bulkhead = bulkhead;
    this.request = Objects.requireNonNull(request, "request");
    this.options = options;
    Reservation given = options.reservation().orElse(null);
    if (given != null) {
      reserve(given);
    }
  }

  final Extras extrasLocked() {
    if (extras == null) {
      extras = new Extras();
    }
    return extras;
  }

  final Events.Mailbox mailboxLocked() {
    Extras more = extrasLocked();
    if (more.mailbox == null) {
      more.mailbox = new Events.Mailbox();
    }
    return more.mailbox;
  }

  final Attempts attemptsLocked() {
    Extras more = extrasLocked();
    if (more.attempts == null) {
      more.attempts = new Attempts();
    }
    return more.attempts;
  }

  final @Nullable Ticket parent() {
    return extras == null ? null : extras.parent;
  }

  final boolean isBypassed() {
    return extras != null && extras.bypassed != null;
  }

  /** Returns the usage so far, or null if none was reported. */
  final @Nullable TokenUsage usageLocked() {
    if (!hasUsage) {
      return null;
    }
    return extras == null
        ? TokenUsage.of(input, output)
        : new TokenUsage(input, output, extras.cacheRead, extras.cacheWrite, extras.reasoning);
  }

  /** Replaces the reported usage with the final figures. */
  final void setUsageLocked(TokenUsage usage) {
    hasUsage = true;
    input = usage.input();
    output = usage.output();
    if (extras != null || (usage.cacheRead() | usage.cacheWrite() | usage.reasoning()) != 0) {
      Extras more = extrasLocked();
      more.cacheRead = usage.cacheRead();
      more.cacheWrite = usage.cacheWrite();
      more.reasoning = usage.reasoning();
    }
  }

  /** Returns the input, with the estimate standing in under a budget while it is not known. */
  final long inputOrEstimate() {
    return input > 0 || !bulkhead.budgeted ? input : reserved().input();
  }

  /** Returns where the call stands. */
  final UsageReport reportLocked() {
    long reserved = bulkhead.budgeted ? reserved().total() : 0;
    long cap = bulkhead.budgeted ? reserved().maxOutput() : 0;
    long consumed = hasUsage ? inputOrEstimate() + output : 0;
    return new UsageReport(
        sequence,
        reserved,
        tokens(),
        consumed,
        cap,
        Math.max(0, cap - output),
        bulkhead.budgeted && consumed > reserved);
  }

  @Override
  public final @Nullable String tenantName() {
    return options.tenant().orElse(null);
  }

  @Override
  public boolean isPatient() {
    Ticket parent = parent();
    return parent != null && parent.isPatient();
  }

  @Override
  public final UsageReport reportUsage(TokenUsage usage) {
    return bulkhead.reports.plain(this, usage);
  }

  @Override
  public final UsageReport reportProgress(
      TokenUsage usage, long remainingOutput, long safetyMargin) {
    return bulkhead.reports.progressive(this, usage, remainingOutput, safetyMargin);
  }

  @Override
  public final void feedback(Feedback feedback) {
    bulkhead.reports.feedback(this, Objects.requireNonNull(feedback, "feedback"));
  }

  @Override
  public final boolean abandonBorrowedConcurrency() {
    return bulkhead.releases.abandon(this, AbandonCause.MANUAL, Runnable::run);
  }

  @Override
  public final long release(@Nullable TokenUsage usage) {
    return bulkhead.releases.release(this, usage, false);
  }

  @Override
  public final String id() {
    Ticket parent = parent();
    if (parent != null) {
      return parent.id();
    }
    String known = extras == null ? null : extras.id;
    if (known != null) {
      return known;
    }
    String fresh = (isBypassed() ? "shadow-" : "") + AdmissionIds.next();
    bulkhead.books.lock();
    try {
      Extras more = extrasLocked();
      if (more.id == null) {
        more.id = fresh;
      }
      return more.id;
    } finally {
      bulkhead.books.unlock();
    }
  }

  @Override
  public final LlmRequest request() {
    return request;
  }

  @Override
  public final Reservation reservation() {
    if (!hasReservation()) {
      reserve(bulkhead.estimate(request));
    }
    return reserved();
  }

  @Override
  public final boolean hasDefaultCap() {
    return request.maxTokens().isEmpty() && reserved().maxOutput() == bulkhead.maxOutput(request);
  }

  @Override
  public final long revision() {
    return Objects.requireNonNull(limits).revision();
  }

  @Override
  public final Optional<String> admissionClass() {
    return Optional.ofNullable(account().name());
  }

  @Override
  public final Optional<String> tenant() {
    return options.tenant();
  }

  @Override
  public final Priority priority() {
    return options.priority();
  }

  @Override
  public final Optional<Rejection> bypassed() {
    Ticket parent = parent();
    return parent != null
        ? parent.bypassed()
        : Optional.ofNullable(extras == null ? null : extras.bypassed);
  }

  @Override
  public final String toString() {
    return "Call[" + id() + " in " + bulkhead.name() + "]";
  }
}
