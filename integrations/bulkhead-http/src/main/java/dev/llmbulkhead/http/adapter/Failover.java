package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.http.adapter.Triage.Fault;
import dev.llmbulkhead.quota.Feedback;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Sends a request to the deployment that it was admitted to, and on to others while it fails.
 *
 * <p>A failed reply is held back until the next attempt has been admitted, and is the caller's if
 * none is. That attempt is made within the failed one, so it keeps the call's slot and its turn.
 */
final class Failover<R, E extends Exception> {
  static final int MOST_FAILURES = 4;

  /** A deployment that cannot start an attempt within this time has no room. */
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(30);

  /** Makes one attempt, as far as it must to judge the reply. */
  interface Sender<R, E extends Exception> {
    HeldReply<R, E> send(Attempt attempt) throws E;
  }

  /** Asks for the next attempt, and waits. */
  interface Admitter<E extends Exception> {
    Admission acquire(Plan plan) throws E;
  }

  private final Attempt.Origin origin;
  private final Plan plan;
  private final Abort abort;

  // One attempt ends before the next begins, so one thread at a time uses these.
  private Route route;
  private int failures;
  private @Nullable HeldReply<R, E> lastFailure;

  Failover(Attempt.Origin origin, Plan plan, Route route, Abort abort) {
    this.origin = origin;
    this.plan = plan;
    this.route = route;
    this.abort = abort;
    Turn turn = plan.turn();
    this.failures = turn == null ? 0 : turn.failures();
  }

  R send(
      Call first, Consumer<@Nullable TokenUsage> release, Sender<R, E> sender, Admitter<E> admitter)
      throws E {
    var leg = new Leg(first, release);
    while (true) {
      leg.send(sender);
      Admission admission;
      try {
        Plan next = leg.next();
        admission = next == null ? null : usable(admitter.acquire(next));
      } catch (Throwable thrown) {
        leg.drop();
        throw thrown;
      }
      if (!(admission instanceof Permit permit)) {
        return leg.deliver();
      }
      leg.drop();
      leg = new Leg(permit, permit::release);
    }
  }

  CompletableFuture<R> sendAsync(
      Permit permit,
      Function<Attempt, CompletableFuture<HeldReply<R, E>>> sender,
      Function<Plan, CompletableFuture<Admission>> admitter) {
    var leg = new Leg(permit, permit::release);
    return leg.sendAsync(sender)
        .thenCompose(
            sent -> {
              Plan next = leg.next();
              return next == null
                  ? CompletableFuture.<@Nullable Admission>completedFuture(null)
                  : admitter.apply(next).<@Nullable Admission>thenApply(this::usable);
            })
        .whenComplete(
            (admission, failure) -> {
              if (failure != null || admission instanceof Permit) {
                leg.drop();
              }
            })
        .thenCompose(
            admission ->
                admission instanceof Permit next
                    ? sendAsync(next, sender, admitter)
                    : leg.deliverAsync());
  }

  /** Observe mode admits even an attempt that no deployment may take. */
  private @Nullable Admission usable(Admission admission) {
    if (admission instanceof Permit permit && permit.deployment().filter(route::allows).isEmpty()) {
      permit.feedback(Feedback.unserved());
      permit.release();
      return null;
    }
    return admission;
  }

  /** One attempt. It has an abort of its own, so that it can be cut off while the call goes on. */
  private final class Leg {
    private final Call call;
    private final Abort own = new Abort();
    private final Triage triage;
    private final Attempt attempt;
    private @Nullable DeploymentTarget target;
    private @Nullable HeldReply<R, E> outcome;
    private boolean replied;
    private volatile boolean dropped;

    Leg(Call call, Consumer<@Nullable TokenUsage> release) {
      this.call = call;
      this.triage = new Triage(plan.wire());
      this.attempt =
          new Attempt(
              origin,
              plan.wire(),
              call,
              own,
              usage -> triage.onceSettled(() -> end(release, usage)),
              triage);
      abort.arm(own::fire);
    }

    private void end(Consumer<@Nullable TokenUsage> release, @Nullable TokenUsage usage) {
      if (!dropped) {
        abort.done();
      }
      release.accept(usage);
    }

    void send(Sender<R, E> sender) {
      try {
        findTarget();
        aim();
        ended(asCaller().<HeldReply<R, E>, E>call(() -> sender.send(attempt)), null);
      } catch (Throwable thrown) {
        ended(null, thrown);
      }
    }

    /** This may be the thread that freed the slot, such as an event loop, which must not block. */
    CompletableFuture<Boolean> sendAsync(
        Function<Attempt, CompletableFuture<HeldReply<R, E>>> sender) {
      return CompletableFuture.runAsync(this::findTarget, Runnable::run)
          .thenComposeAsync(
              found -> {
                aim();
                attempt.expectBytes();
                return asCaller()
                    .<CompletableFuture<HeldReply<R, E>>, RuntimeException>call(
                        () -> sender.apply(attempt));
              },
              target != null && target.asksSuppliers() ? Thread::startVirtualThread : Runnable::run)
          .handle(
              (reply, failure) -> {
                ended(reply, failure == null ? null : Futures.unwrap(failure));
                return true;
              });
    }

    /**
     * A call that bypasses its bulkhead may have no deployment that it is allowed, and then goes as
     * it is.
     */
    private void findTarget() {
      String name = call.deployment().filter(route::allows).orElse(null);
      if (name != null) {
        route = route.without(Set.of(name));
        target = route.targetOf(name);
      }
      boolean mayBeReplaced = lastFailure != null || !route.allowed().isEmpty();
      if (name == null || !mayBeReplaced || !route.body().wasRead()) {
        triage.settle();
      }
      if (name != null && target == null) {
        attempt.failUnsent(Fault.MISPLACED);
        throw new IllegalStateException("The deployment '" + name + "' has no target");
      }
    }

    private void aim() {
      attempt.stopIfCancelled();
      DeploymentTarget at = target;
      if (at == null) {
        return;
      }
      at.model().ifPresent(model -> triage.modelIsFixed());
      try {
        origin.transport().retarget(route.destinationAt(at));
      } catch (RuntimeException e) {
        attempt.failUnsent(Fault.FAILED);
        throw new IllegalStateException("No request could be made for " + at, e);
      }
    }

    /** While it is sent, an adapted client beneath this one must not wait for a second slot. */
    private Caller asCaller() {
      return origin.caller().within(plan.bulkhead(), call);
    }

    private void ended(@Nullable HeldReply<R, E> reply, @Nullable Throwable failure) {
      if (failure != null) {
        attempt.fail(failure);
        outcome = failing(failure);
      } else if (reply != null) {
        replied = true;
        outcome = reply;
      }
    }

    /** Returns what to ask for if the request is to move on, or else null. */
    @Nullable Plan next() {
      Fault fault = triage.fault();
      if (fault == Fault.FAILED) {
        failures++;
        if (!replied || attempt.wasReadWhole()) {
          lastFailure = outcome;
        }
      }
      if (fault == Fault.NONE
          || failures == MOST_FAILURES
          || own.hasFired()
          || route.allowed().isEmpty()) {
        return null;
      }
      CallOptions options = route.options();
      Duration wait =
          options
              .timeout()
              .or(plan.bulkhead()::queueTimeout)
              .filter(given -> given.compareTo(LONGEST_WAIT) < 0)
              .orElse(LONGEST_WAIT);
      CallOptions next = options.within(call).withTimeout(wait);
      return plan.with(plan.options().reservation().map(next::withReservation).orElse(next), route);
    }

    /** Gives this attempt up, and its capacity back. */
    void drop() {
      dropped = true;
      hangUp();
      triage.settle();
    }

    private void hangUp() {
      if (replied && !attempt.wasReadWhole()) {
        own.fire();
      }
      attempt.close();
    }

    /**
     * The state that a request names may be on a deployment that has failed. The caller then hears
     * of that failure, which a retry may cure, and not that the state is missing from another.
     */
    R deliver() throws E {
      HeldReply<R, E> earlier = triage.fault() == Fault.MISPLACED ? lastFailure : null;
      if (earlier != null) {
        drop();
        abort.done();
        return earlier.deliver();
      }
      abort.arm(own::fire);
      triage.settle();
      // The attempt keeps all this reachable, yet a reply that its caller drops must be collected.
      HeldReply<R, E> reply = Objects.requireNonNull(outcome);
      outcome = null;
      lastFailure = null;
      try {
        return reply.deliver();
      } catch (Throwable thrown) {
        hangUp();
        throw thrown;
      }
    }

    CompletableFuture<R> deliverAsync() {
      return CompletableFuture.supplyAsync(
          () -> {
            try {
              return deliver();
            } catch (Exception e) {
              throw Futures.<RuntimeException>rethrow(
                  own.hasFired() && !replied ? own.asFailure() : e);
            }
          },
          triage.wasHeld() || lastFailure != null ? Thread::startVirtualThread : Runnable::run);
    }

    private HeldReply<R, E> failing(Throwable failure) {
      return () -> {
        throw Futures.<RuntimeException>rethrow(failure);
      };
    }
  }
}
