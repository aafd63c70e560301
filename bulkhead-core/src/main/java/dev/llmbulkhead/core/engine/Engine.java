package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.report.Journal;
import dev.llmbulkhead.core.route.Trip;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.time.SystemTime;
import dev.llmbulkhead.core.upstream.Quotas;
import dev.llmbulkhead.core.usage.Billing;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.spi.BulkheadConfig;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The way into a bulkhead for its calls. Any thread may use it. */
public final class Engine {
  final Guard guard;
  private final Settings settings;
  private final Confirmer confirmer;
  private final UserCodeErrors errors;
  private final Listeners listeners;
  private final Traces traces;
  private final Controls controls;
  private final Billing billing;
  private final Journal journal;

  /** Only asked whether it is active, which needs no lock. */
  private final Quotas quotas;

  @SuppressWarnings("NullAway") // No call is described before the engine is made.
  public Engine(BulkheadConfig config, Confirmer confirmer) {
    TimeSource time = Objects.requireNonNullElse(config.timeSource(), SystemTime.INSTANCE);
    this.confirmer = confirmer;
    errors = new UserCodeErrors(config.name());
    listeners = new Listeners(errors);
    traces = new Traces(config.name(), config.tracer(), errors);
    journal = new Journal(config.name(), time);
    billing = new Billing(config, time);
    guard =
        new Guard(
            time,
            reentry ->
                new State(
                    config,
                    time,
                    confirmer,
                    billing,
                    listeners,
                    errors,
                    reentry,
                    ticket -> new CallHandle(this, ticket)));
    settings =
        new Settings(config, time, guard.step(state -> state.ledger.accounts()), this::preview);
    quotas = guard.step(state -> state.quotas);
    controls = new Controls(guard, settings, billing, listeners, errors, journal);
  }

  public Settings settings() {
    return settings;
  }

  public TimeSource time() {
    return settings.time;
  }

  public UserCodeErrors errors() {
    return errors;
  }

  public Listeners listeners() {
    return listeners;
  }

  public Controls controls() {
    return controls;
  }

  public Billing billing() {
    return billing;
  }

  /** Admits or refuses a call, blocking while it waits. */
  public void admit(Ticket ticket) {
    try {
      Wait wait = arrive(ticket, 0, null);
      if (wait != null) {
        await(wait);
      }
    } catch (Throwable thrown) {
      end(ticket, Outcome.UNSENT, null);
      throw thrown;
    }
  }

  /**
   * Decides on a newcomer, and returns null if it has its verdict, else the wait to {@link #await}.
   *
   * @param spent nanoseconds of its timeout that are already used up
   * @param onChange hears when the wait may have changed; if null, this thread is unparked instead
   */
  public @Nullable Wait arrive(Ticket ticket, long spent, @Nullable Runnable onChange) {
    Stopwatch stopwatch = listeners.exist() ? new Stopwatch(settings.time) : null;
    ticket.stopwatch = stopwatch;
    Function<State, @Nullable Ticket> bind = prepare(ticket);
    traces.begin(ticket);
    long timeout = ticket.timeout();
    long left = timeout == Alarm.NEVER ? timeout : timeout - spent;
    Wait wait =
        guard.<@Nullable Wait>step(
            state -> {
              Wait opened = state.admissions.arrive(ticket, bind.apply(state), left, onChange);
              state.watched |= opened != null;
              ticket.decided();
              return opened;
            });
    if (wait == null && (stopwatch != null || ticket.span != null || ticket.rejection != null)) {
      announce(ticket, false);
    }
    return wait;
  }

  /**
   * Does what must not be done under the lock. Returns the step that gives the call its upstream,
   * and finds the running call that it is an attempt of.
   */
  private Function<State, @Nullable Ticket> prepare(Ticket ticket) {
    CallOptions options = ticket.options();
    ticket.trip = settings.routed ? new Trip(ticket.request(), options) : null;
    if (ticket.trip != null) {
      ticket.beginsWith(ticket.trip.prompt);
    } else if (quotas.wantsPrefixes()) {
      ticket.beginsWith(ticket.request().prefixes());
    }
    String upstream = settings.routed ? null : options.upstream().orElse(null);
    Call within = options.enclosingCall().orElse(null);
    boolean billed = billing.isActive();
    boolean counted = billed || settings.budgeted || quotas.isActive() || upstream != null;
    if (counted || settings.config.fair() || ticket.isBatchWork()) {
      ticket.estimate();
    }
    if (billed || listeners.exist()) {
      ticket.bill =
          billing.open(
              ticket.tenantName(),
              ticket.account().name(),
              ticket.request(),
              ticket.model(),
              ticket.trip,
              ticket.reserved(),
              billed);
    }
    if (upstream == null && within == null) {
      return state -> null;
    }
    String key = upstream == null ? null : confirmer.keyOf(upstream);
    String id = within == null || within instanceof CallHandle ? null : within.id();
    return state -> {
      if (key != null) {
        ticket.sendTo(state.quotas.upstream(key));
      }
      Ticket call =
          within instanceof CallHandle handle
              ? handle.ticket.root()
              : state.verdicts.runningById.get(id);
      return call != null && call.isOf(settings) && call.isRunning() ? call : null;
    };
  }

  /** Returns whether a wait is in the queue, first letting a newcomer's grant be answered. */
  public boolean awaitQueued(Wait wait) {
    while (!wait.queued && !wait.decided && !Thread.currentThread().isInterrupted()) {
      LockSupport.park(this);
    }
    return wait.queued;
  }

  /** Blocks until a wait has its verdict, and announces that. An interrupt asks for one at once. */
  public void await(Wait wait) {
    while (!wait.decided) {
      if (Thread.currentThread().isInterrupted()) {
        abort(wait);
      } else {
        LockSupport.park(this);
      }
    }
    announce(wait.ticket, wait.queued);
  }

  /** Makes sure that a wait has a verdict. It may be a grant that came first. */
  public void abort(Wait wait) {
    if (!wait.decided) {
      guard.change(state -> state.dispatcher.giveUp(wait, RejectReason.ABORTED));
    }
  }

  /** Refuses a call that has followed an identical one. */
  public void refuse(
      Ticket ticket, RejectReason reason, @Nullable Stopwatch stopwatch, boolean waited) {
    ticket.estimate();
    ticket.stopwatch = stopwatch;
    Function<State, @Nullable Ticket> bind = prepare(ticket);
    traces.begin(ticket);
    guard.change(
        state -> {
          state.admissions.plan(ticket, bind.apply(state));
          ticket.heldBy = waited ? Rejection.Limit.IDENTICAL_CALL : null;
          state.verdicts.refuse(ticket, state.rejections.of(ticket, reason), waited);
        });
    announce(ticket, waited);
  }

  /** Tells the log and the listeners of a verdict, before anybody else has the call. */
  private void announce(Ticket ticket, boolean waited) {
    if (ticket.span != null) {
      traces.end(ticket, ticket.span, new CallHandle(this, ticket));
    }
    Rejection rejection = ticket.rejection;
    if (rejection != null) {
      journal.refused(rejection, ticket.tenantName(), ticket.kind() == Kind.BYPASSED);
    }
    if (!listeners.exist() || (rejection == null && ticket.parent != null)) {
      return;
    }
    Stopwatch stopwatch = ticket.stopwatch;
    Duration deciding = stopwatch == null ? Duration.ZERO : stopwatch.deciding();
    Duration queued = stopwatch == null || !waited ? Duration.ZERO : stopwatch.lap();
    var call = new CallHandle(this, ticket);
    if (rejection == null) {
      listeners.publish(new EventRecords.Admitted(call, deciding, queued));
    } else if (ticket.kind() == Kind.BYPASSED) {
      listeners.publish(new EventRecords.Bypassed(call, rejection, waited));
    } else {
      listeners.publish(
          new EventRecords.Rejected(
              ticket.request(), ticket.options(), rejection, deciding, queued));
    }
  }

  public Preview preview(Ticket ticket) {
    Function<State, @Nullable Ticket> bind = prepare(ticket);
    return guard.step(state -> state.admissions.preview(ticket, bind.apply(state)));
  }

  /** Takes in an answer that {@link Confirmer#confirm} has promised. */
  public void answer(Ticket ticket, Gate.Demand demand, Gate.Answer answer, boolean ofDeployment) {
    var reply = new Confirmations.Reply(demand, answer);
    guard.change(state -> state.answers.ofGate(ticket, reply, ofDeployment));
  }

  /**
   * Ends a call once, in whatever phase it is. It never throws: what an error cuts short is
   * finished by the next step.
   *
   * @param given the final usage, if the caller has it
   * @return the tokens refunded
   */
  public long end(Ticket ticket, Outcome outcome, @Nullable TokenUsage given) {
    return guard.end(ticket, outcome, given);
  }

  /** Ends a call whose work has thrown, as {@link #end} does. */
  public void fail(Ticket ticket, Throwable thrown) {
    Outcome outcome = Outcome.FAILED;
    try {
      outcome = ticket.bill == null && ticket.trip == null ? outcome : Outcome.of(thrown);
    } finally {
      guard.end(ticket, outcome, null);
    }
  }

  /** Ends a call whose owner has dropped it, and counts that if it had not ended. */
  public void reclaim(Ticket ticket, boolean stream) {
    guard.change(
        state -> {
          if (ticket.phase == Phase.RUNNING) {
            state.leakedStreams += stream ? 1 : 0;
            state.leakedPermits += stream ? 0 : 1;
            state.endings.end(ticket, stream ? Outcome.STOPPED : Outcome.UNKNOWN, null);
          }
        });
  }

  /** Puts off the end of a call until {@code work} completes, as an attempt would. */
  public void holdUntil(Ticket ticket, CompletionStage<?> work) {
    guard.change(state -> ticket.attempts().open++);
    var unused =
        work.whenComplete(
            (result, failure) ->
                guard.change(
                    state -> {
                      ticket.attempts().open--;
                      state.endings.finish(ticket);
                    }));
  }

  /** Gives back a borrowed slot, and returns whether there was one. */
  public boolean abandonSlot(Ticket ticket, AbandonCause cause, Executor deliverOn) {
    return guard.step(state -> state.endings.abandonSlot(ticket, cause, deliverOn));
  }
}
