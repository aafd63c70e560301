package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.DrainResult;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.report.Explanation;
import dev.llmbulkhead.core.report.Journal;
import dev.llmbulkhead.core.report.LimitChanges;
import dev.llmbulkhead.core.report.Traffic;
import dev.llmbulkhead.core.route.Site;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.usage.Accounts;
import dev.llmbulkhead.core.usage.Billing;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.SharedStats;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.usage.Account;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** What an operator, or another replica, does to a bulkhead as a whole. Any thread may use it. */
public final class Controls {
  private final Guard guard;
  private final Billing billing;
  private final Listeners listeners;
  private final UserCodeErrors errors;
  private final Settings settings;
  private final Journal journal;
  private final TimeSource time;

  Controls(
      Guard guard,
      Settings settings,
      Billing billing,
      Listeners listeners,
      UserCodeErrors errors,
      Journal journal) {
    this.guard = guard;
    this.settings = settings;
    this.journal = journal;
    this.billing = billing;
    this.listeners = listeners;
    this.errors = errors;
    this.time = settings.time;
  }

  public Limits limits() {
    return guard.step(state -> state.ledger.limits());
  }

  /** Swaps in limits that have been checked against {@code current}, unless others came first. */
  public boolean swap(Limits current, Limits next, Executor deliverOn) {
    billing.prepareFor(next);
    boolean swapped =
        guard.step(
            state -> {
              if (!state.ledger.limits().equals(current)) {
                return false;
              }
              state.ledger.apply(next);
              billing.apply(next);
              if (!next.deployments().equals(current.deployments())) {
                state.dispatcher.reroute();
              }
              state.dispatcher.limitsChanged();
              post(state, new EventRecords.Reconfigured(current, next), deliverOn);
              return true;
            });
    if (swapped) {
      journal.changed(() -> LimitChanges.between(current, next));
    }
    return swapped;
  }

  public Mode mode() {
    return settings.mode;
  }

  /** Switches the mode of all calls that have none of their own, waiters included. */
  public void setMode(Mode mode) {
    Mode before =
        guard.step(
            state -> {
              Mode was = settings.mode;
              settings.mode = mode;
              if (mode == Mode.OBSERVE) {
                state.dispatcher.releaseObserved();
              }
              return was;
            });
    if (before != mode) {
      journal.changed(
          () -> mode == Mode.OBSERVE ? "now only observes its limits" : "now enforces its limits");
    }
  }

  /** Returns the operator's view of allowances, whose changes are logged and stir their waiters. */
  public Accounts accounts() {
    return new Accounts(billing, this::accountChanged);
  }

  /** Announces something that happened to the bulkhead, on a thread of its own. */
  public void announce(BulkheadEvent event) {
    guard.change(state -> post(state, event, time::execute));
  }

  private void post(State state, BulkheadEvent event, Executor deliverOn) {
    if (listeners.exist()) {
      state.mail.post(state.mail.ofBulkhead, event, deliverOn);
    }
  }

  /** Forgets what was spent and learned, here and if asked on all other replicas. */
  public void resetQuota(boolean everywhere) {
    guard.change(
        state -> {
          state.quotas.reset();
          state.router.sites().forEach(site -> site.quotas.reset());
          if (everywhere) {
            state.confirmations.tell(null, Gate::resetQuota);
            state
                .router
                .sites()
                .forEach(site -> state.confirmations.tell(site.name, Gate::resetQuota));
          }
          state.confirmations.newRound();
          state.dispatcher.recheck();
        });
    journal.changed(() -> "has forgotten what was spent of its quota, and what it had learned");
  }

  /** Takes in the wait that another replica was told, or with zero that its probe got through. */
  public void relayPause(@Nullable String deployment, String upstream, Duration left) {
    guard.change(
        state -> {
          Site site = deployment == null ? null : state.router.site(deployment);
          if (site != null || deployment == null) {
            (site == null ? state.quotas : site.quotas).relayed(upstream, Alarm.nanos(left));
          }
          state.dispatcher.dispatch();
        });
  }

  private void accountChanged(Account account, String change) {
    String whose =
        switch (account.kind()) {
          case TENANT -> "a tenant";
          case CLASS -> "class '" + account.name() + "'";
          case BULKHEAD -> "all calls";
        };
    journal.changed(() -> "changed the allowances of " + whose + ": " + change);
    guard.change(
        state -> {
          state.parking.stir(account);
          state.dispatcher.dispatch();
        });
  }

  /** Lets the waiters whose grants were denied ask again. */
  public void retryDenied() {
    guard.change(
        state -> {
          state.confirmations.newRound();
          state.dispatcher.dispatch();
        });
  }

  public BulkheadStats stats(BulkheadStats.Dedup dedup, Optional<SharedStats> shared) {
    long userCodeErrors = errors.count();
    return guard.step(state -> state.stats(dedup, shared, userCodeErrors));
  }

  public String explain(BulkheadStats.Dedup dedup, Optional<SharedStats> shared) {
    record Seen(BulkheadStats stats, Traffic traffic) {}
    long userCodeErrors = errors.count();
    Seen seen =
        guard.step(
            state ->
                new Seen(
                    state.stats(dedup, shared, userCodeErrors),
                    new Traffic(
                        Census.of(state.verdicts.waits, state.rejections, time.nanoTime()),
                        state.verdicts.started.copy())));
    return new Explanation(seen.stats, seen.traffic, journal)
        .write(settings.name(), mode(), () -> accounts().overview(Explanation.NAMED));
  }

  public boolean isClosed() {
    return guard.step(state -> state.verdicts.closed);
  }

  /** Refuses all waiters and later calls, and leaves any shared limits once the rest have ended. */
  public void close() {
    guard.change(
        state -> {
          if (!state.verdicts.closed) {
            state.verdicts.closed = true;
            state.whenIdle(() -> guard.change(idle -> idle.confirmations.leaveStore()));
          }
          state.dispatcher.shutDown();
        });
  }

  /** Waits until the bulkhead is idle, for {@code timeout} nanoseconds at most. */
  public DrainResult drain(long timeout) throws InterruptedException {
    Thread thread = Thread.currentThread();
    var isIdle = new AtomicBoolean();
    Runnable idle =
        () -> {
          isIdle.set(true);
          LockSupport.unpark(thread);
        };
    guard.change(state -> state.whenIdle(idle));
    try (Alarm alarm = Alarm.waking(time, isIdle.get() ? 0 : timeout)) {
      while (!isIdle.get() && !alarm.hasRung() && !thread.isInterrupted()) {
        LockSupport.park(this);
      }
    }
    DrainResult result =
        guard.step(
            state ->
                state.onIdle.remove(idle)
                    ? new DrainResult(false, state.running(), state.room.pending())
                    : new DrainResult(true, 0, 0));
    if (!result.drained() && thread.isInterrupted()) {
      throw new InterruptedException("Interrupted while draining");
    }
    return result;
  }
}
