package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.wire.WireRequest;
import java.net.URI;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * One model's part in a {@link RoutedCall}. It travels with the caller down to the model's adapter.
 *
 * <p>The model's first request takes the permit that the call already has, and then fails over as
 * any other does. If it is next admitted to another model's deployment, the permit is left here and
 * the request ends as cancelled, which no client retries.
 */
final class Turn {
  /**
   * What the turns of one call have in common.
   *
   * @param enclosing the admitted call that the caller works for
   * @param deployments those that the call may use
   * @param tried those that it has been admitted to
   */
  record Shared(
      LlmBulkhead bulkhead,
      CallOptions defaults,
      Optional<Call> enclosing,
      Set<String> deployments,
      Set<String> tried) {}

  /** It holds no prompt, since a caller may be kept for long. */
  private record Sent(URI uri, Optional<String> model, int content, long size) {
    Sent(RequestHead head, WireRequest wire, Payload body) {
      this(head.uri(), wire.request().model(), wire.request().hashCode(), body.size());
    }
  }

  private final Shared call;
  private final Set<String> own;
  private final Optional<String> admittedTo;
  private final AtomicReference<@Nullable Permit> unused;
  private final AtomicReference<@Nullable Permit> next = new AtomicReference<>();
  private final AtomicReference<@Nullable Sent> first = new AtomicReference<>();
  private volatile boolean hasAnswered;
  private volatile boolean closed;

  /** Starts the turn of the model that serves the deployments in {@code own}. */
  Turn(Shared call, Set<String> own, Permit permit) {
    this.call = call;
    this.own = own;
    this.unused = new AtomicReference<>(permit);
    this.admittedTo = permit.deployment();
    admittedTo.ifPresent(call.tried::add);
  }

  /** Returns the turn that is under way for this caller, if any. */
  static @Nullable Turn of(Caller caller) {
    return caller.context().attachment(Turn.class).filter(turn -> !turn.closed).orElse(null);
  }

  /**
   * Returns null for a request that is not the model's own: one of a tool, or of a second adapter
   * beneath the first.
   */
  @Nullable Plan plan(
      HttpBulkhead settings,
      Transport<?, ?, ?> transport,
      WireRequest wire,
      Payload body,
      Caller caller) {
    var sent = new Sent(transport.head(), wire, body);
    Sent earlier = first.compareAndExchange(null, sent);
    if (earlier != null
        && !(earlier.uri.equals(sent.uri)
            && earlier.model.equals(sent.model)
            && caller.context().workingFor(call.bulkhead).equals(call.enclosing))) {
      return null;
    }
    if (next.get() != null) {
      throw moved();
    }
    // Another request than the first is a later round of a tool loop, which cannot begin again.
    hasAnswered |= earlier != null && !earlier.equals(sent);
    CallOptions options = caller.options(call.bulkhead, call.defaults).withoutDedup();
    var plan = new Plan(call.bulkhead, wire, options.withDeployments(own), false, null, this);
    if (!transport.canRetarget()) {
      return plan;
    }
    if (!hasAnswered) {
      plan = plan.with(options.withDeployments(reach(plan, earlier != null)), null);
    }
    Route route = Route.of(settings.withTargets(targets(settings)), plan, transport.head(), body);
    return plan.with(route.options(), route);
  }

  /** A client retries after a timeout, or when nothing else had room. It does not stay for that. */
  private Set<String> reach(Plan plan, boolean isRetry) {
    var reach = new HashSet<>(call.deployments);
    reach.removeIf(name -> call.tried.contains(name) || isSpent());
    if (!isRetry) {
      admittedTo.ifPresent(reach::add);
    } else if (!hasRoom(plan, reach)) {
      reach.addAll(own);
    }
    return reach;
  }

  private boolean hasRoom(Plan plan, Set<String> deployments) {
    CallOptions there = plan.options().withDeployments(deployments);
    return !deployments.isEmpty()
        && call.bulkhead.wouldAdmit(plan.request(), there).outcome() == Preview.Outcome.ADMITTED;
  }

  private boolean isSpent() {
    return call.tried.size() >= Failover.MOST_FAILURES;
  }

  /** Another model's deployment gets a target only so that it counts as a place to go. */
  private Map<String, DeploymentTarget> targets(HttpBulkhead settings) {
    var targets = new HashMap<>(settings.targets(call.bulkhead));
    targets.keySet().retainAll(own);
    call.deployments.forEach(name -> targets.putIfAbsent(name, DeploymentTarget.own()));
    return targets;
  }

  /** Returns how many attempts have failed in earlier turns, always leaving room for one more. */
  int failures() {
    return Math.clamp(call.tried.size() - 1, 0, Failover.MOST_FAILURES - 1);
  }

  /** Returns the call's permit to the first that asks. */
  @Nullable Permit takePermit() {
    return unused.getAndSet(null);
  }

  /**
   * Returns an admission that this model can use.
   *
   * @throws CancellationException if it is another model's, for which it is kept
   */
  Admission keepOrPassOn(Admission admission) {
    if (admission instanceof Permit permit && permit.deployment().isPresent()) {
      String deployment = permit.deployment().orElseThrow();
      call.tried.add(deployment);
      if (!own.contains(deployment)) {
        giveBack(next.getAndSet(permit));
        if (closed) {
          close();
        }
        throw moved();
      }
    }
    return admission;
  }

  private static CancellationException moved() {
    return new CancellationException("The deployment failed, so the call moves to another model");
  }

  /** Returns the permit of the next turn, if the call has moved on. */
  @Nullable Permit takeNext() {
    return next.getAndSet(null);
  }

  void close() {
    closed = true;
    giveBack(takePermit());
    giveBack(takeNext());
  }

  private static void giveBack(@Nullable Permit unsent) {
    if (unsent != null) {
      unsent.feedback(Feedback.unserved());
      unsent.close();
    }
  }
}
