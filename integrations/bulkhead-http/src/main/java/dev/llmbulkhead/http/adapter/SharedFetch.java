package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.TokenUsage;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Gets a whole reply for one request, as the leader of identical ones or as a follower. A leader's
 * HTTP timeout is its own affair, so a follower with time left starts again, and a follower's own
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

  /** What a leader fetched, and how it timed out in the body if it did. */
  private record Led<S>(S fetched, Patience.@Nullable Lapse lapse) {}

  /** Takes a leader's timeout to its followers. No caller sees it. */
  private static final class TimedOut extends RuntimeException {
    final Exception failure;
    final transient Patience.Lapse lapse;

    TimedOut(Exception failure, Patience.Lapse lapse) {
      super(failure);
      this.failure = failure;
      this.lapse = lapse;
    }
  }

  /** After two leaders have timed out it goes alone, or followers would time out one by one. */
  S run(Plan plan) throws E {
    var patience = new Patience(transport.timeout(), likeness(plan));
    for (int round = 0; ; round++) {
      Plan next = round < 2 ? plan : plan.alone();
      CallOptions options =
          patience.isBounded()
              ? next.options().withFollowerPatience(patience::left)
              : next.options();
      long joined = System.nanoTime();
      try {
        Led<S> result =
            next.bulkhead().<Led<S>, E>run(next.request(), options, call -> timed(next, call));
        if (led || result.lapse == null || !patience.outlasts(result.lapse, since(joined))) {
          return result.fetched;
        }
      } catch (Patience.Exhausted e) {
        throw Futures.<E>rethrow(transport.timedOut());
      } catch (TimedOut e) {
        if (led || !patience.outlasts(e.lapse, since(joined))) {
          throw Futures.<E>rethrow(e.failure);
        }
      }
    }
  }

  private Led<S> timed(Plan plan, Call call) throws E {
    long began = System.nanoTime();
    try {
      S fetched = lead(plan, call);
      IOException failure = transport.failureOf(fetched).orElse(null);
      Duration ran = since(began);
      // At its timeout Spring just closes a body of the JDK's client, whose reader sees no reason.
      boolean late = transport.timeout().filter(own -> own.compareTo(ran) <= 0).isPresent();
      return new Led<>(
          fetched,
          failure != null && (late || Causes.isTimeout(failure)) ? lapse(failure, ran) : null);
    } catch (Exception e) {
      if (Causes.isTimeout(e)) {
        throw new TimedOut(e, lapse(e, since(began)));
      }
      throw e;
    }
  }

  private Patience.Lapse lapse(Exception failure, Duration ran) {
    return new Patience.Lapse(
        ran, transport.timeout().isEmpty() && !Causes.preventedConnecting(failure));
  }

  private static Duration since(long nanoTime) {
    return Duration.ofNanos(System.nanoTime() - nanoTime);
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
}
