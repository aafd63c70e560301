package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.TokenUsage;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Gets a whole reply for one request, as the leader of identical ones or as a follower. A leader's
 * HTTP timeout is its own affair, so a follower that meets one starts again, and a follower's own
 * timeout bounds its wait for a leader that is silent.
 */
final class SharedFetch<S, E extends Exception> {

  private final Attempt.Origin origin;
  private final Transport<?, S, E> transport;
  private final Abort abort;
  private volatile boolean led;

  SharedFetch(Attempt.Origin origin, Transport<?, S, E> transport, Abort abort) {
    this.origin = origin;
    this.transport = transport;
    this.abort = abort;
  }

  /** After two leaders have timed out it goes alone, or followers would time out one by one. */
  S run(Plan plan) throws E {
    for (int round = 0; ; round++) {
      Plan next = round < 2 ? plan : plan.alone();
      try {
        S fetched =
            next.bulkhead()
                .<S, E>run(next.request(), withOwnTimeout(next), call -> lead(next, call));
        if (led || !Causes.isTimeout(transport.failureOf(fetched).orElse(null))) {
          return fetched;
        }
      } catch (OutOfTime e) {
        throw Futures.<E>rethrow(transport.timedOut());
      } catch (Exception e) {
        if (led || !Causes.isTimeout(e)) {
          throw e;
        }
      }
    }
  }

  private CallOptions withOwnTimeout(Plan plan) {
    return transport
        .timeout()
        .map(timeout -> plan.options().withFollowerPatience(waited -> left(plan, timeout, waited)))
        .orElse(plan.options());
  }

  /** Most clients time a silence and not a whole reply, and some servers keep one alive so. */
  private static Duration left(Plan plan, Duration timeout, Duration waited) {
    Duration left = timeout.minus(waited);
    if (!left.isPositive()) {
      left = Watchdog.shortestSilence(likeness(plan)).map(timeout::minus).orElse(left);
    }
    if (!left.isPositive()) {
      throw new OutOfTime();
    }
    return left;
  }

  /** Is equal for identical requests. */
  private static Object likeness(Plan plan) {
    return List.of(plan.options().dedupScope(), plan.options().tenant(), plan.request());
  }

  /** An interrupt is what cancels a leader, so only silence fires its attempts' Abort. */
  private S lead(Plan plan, Call call) throws E {
    led = true;
    Consumer<@Nullable TokenUsage> release = usage -> report(call, usage);
    Route route = plan.route();
    try {
      if (route == null) {
        return fetch(plan, new Attempt(origin, plan.wire(), call, new Abort(), release));
      }
      Failover.Sender<S, E> whole =
          attempt -> {
            S fetched = fetch(plan, attempt);
            return () -> fetched;
          };
      var admissions = new Admissions<>(origin.caller(), transport, abort);
      return new Failover<S, E>(origin, plan, route, new Abort())
          .send(call, release, whole, admissions::acquireUntilInterrupted);
    } finally {
      if (transport.isCancelled() || abort.hasFired()) {
        // The thread is our own. With its flag set, the followers start again instead of failing.
        Thread.currentThread().interrupt();
      }
    }
  }

  private S fetch(Plan plan, Attempt attempt) throws E {
    try {
      attempt.leads(likeness(plan));
      return transport.fetch(attempt);
    } catch (Throwable thrown) {
      attempt.fail(thrown);
      throw thrown;
    } finally {
      attempt.close();
    }
  }

  private static void report(Call call, @Nullable TokenUsage usage) {
    if (usage != null) {
      call.reportUsage(usage);
    }
  }

  private static final class OutOfTime extends RuntimeException {}
}
