package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.route.Router;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.Checks;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A running call as users' code sees it. All the handles of one call are equal. */
public class CallHandle implements Call {
  protected final Engine engine;
  protected final Ticket ticket;

  public CallHandle(Engine engine, Ticket ticket) {
    this.engine = engine;
    this.ticket = ticket;
  }

  /** Returns the call behind {@code call}, or null if that is a wrapper or nothing. */
  public static @Nullable Ticket ticketOf(@Nullable Call call) {
    return call instanceof CallHandle handle ? handle.ticket : null;
  }

  @Override
  public final UsageReport reportUsage(TokenUsage usage) {
    return report(usage, Reports.PLAIN, 0);
  }

  @Override
  public final UsageReport reportProgress(
      TokenUsage usage, long remainingOutput, long safetyMargin) {
    Checks.tokens("remainingOutput", remainingOutput);
    Checks.tokens("safetyMargin", safetyMargin);
    long maxOutput = ticket.reserved().maxOutput();
    if (engine.settings().budgeted && remainingOutput > maxOutput) {
      throw Checks.invalid(
          "remainingOutput",
          remainingOutput,
          "at most the reservation's maxOutput of " + maxOutput);
    }
    return report(usage, remainingOutput, safetyMargin);
  }

  private UsageReport report(TokenUsage usage, long remaining, long margin) {
    Objects.requireNonNull(usage, "usage");
    return engine.guard.step(state -> state.reports.report(ticket, usage, remaining, margin));
  }

  @Override
  public final void feedback(Feedback feedback) {
    Objects.requireNonNull(feedback, "feedback");
    if (feedback instanceof Feedback.Served reply) {
      // Nearly every call says this, and it moves no limit, so without deployments it is spared the
      // lock.
      ticket.servedAs(reply);
      if (ticket.trip != null) {
        Consumer<Router> pinning = Router.pinning(ticket.trip, reply.created());
        engine.guard.change(
            state -> {
              pinning.accept(state.router);
              state.dispatcher.dispatch();
            });
      }
    } else {
      engine.guard.change(state -> state.reports.feedback(ticket, feedback));
    }
  }

  @Override
  public final boolean abandonBorrowedConcurrency() {
    return engine.abandonSlot(ticket, AbandonCause.MANUAL, Runnable::run);
  }

  @Override
  public final String id() {
    Ticket call = ticket.root();
    String known = call.id;
    if (known != null) {
      return known;
    }
    String fresh = (call.kind() == Kind.BYPASSED ? "shadow-" : "") + UUID.randomUUID();
    return engine.guard.step(
        state -> {
          if (call.id == null) {
            call.id = fresh;
            if (call.isRunning()) {
              state.verdicts.runningById.put(fresh, call);
            }
          }
          return call.id;
        });
  }

  @Override
  public final LlmRequest request() {
    return ticket.request();
  }

  @Override
  public final Reservation reservation() {
    return ticket.estimate();
  }

  @Override
  public final long revision() {
    return ticket.revision;
  }

  @Override
  public final Optional<String> admissionClass() {
    return Optional.ofNullable(ticket.account().name());
  }

  @Override
  public final Optional<String> tenant() {
    return ticket.options().tenant();
  }

  @Override
  public final Optional<String> deployment() {
    return Optional.ofNullable(ticket.deployment());
  }

  @Override
  public final Priority priority() {
    return ticket.options().priority();
  }

  @Override
  public final boolean borrowedSlot() {
    return ticket.borrowedSlot();
  }

  @Override
  public final long borrowedTokens() {
    return ticket.borrowedTokens();
  }

  @Override
  public final Optional<Rejection> bypassed() {
    return Optional.ofNullable(ticket.root().rejection);
  }

  @Override
  public final boolean equals(@Nullable Object other) {
    return other instanceof CallHandle handle && handle.ticket.equals(ticket);
  }

  @Override
  public final int hashCode() {
    return ticket.hashCode();
  }

  @Override
  public final String toString() {
    return "Call[" + id() + " in " + engine.settings().config.name() + "]";
  }
}
