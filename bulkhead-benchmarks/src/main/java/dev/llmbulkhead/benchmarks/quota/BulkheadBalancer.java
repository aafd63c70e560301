package dev.llmbulkhead.benchmarks.quota;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.wire.Endpoint;
import dev.llmbulkhead.wire.WireRequest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Calls through bulkheads, reported and tried again as an adapter does it. */
final class BulkheadBalancer implements Fleet.Balancer {
  private static final int ROOM_FOR_ALL = 100_000;

  private final Fleet fleet;
  private final List<LlmBulkhead> bulkheads;
  private final WireRequest wire;

  private BulkheadBalancer(Fleet fleet, List<BulkheadBuilder> builders) {
    this.fleet = fleet;
    this.bulkheads = builders.stream().map(BulkheadBuilder::build).toList();
    this.wire = Endpoint.of("POST", fleet.accounts.getFirst().path()).orElseThrow().estimate(0);
  }

  /** One bulkhead that has all the deployments. */
  static Fleet.Balancer routing(Fleet fleet) {
    BulkheadBuilder builder = builder(fleet);
    fleet
        .all()
        .forEach(
            each -> builder.deployment("" + each, Deployment.of(fleet.accounts.get(each).quota())));
    return new BulkheadBalancer(fleet, List.of(builder));
  }

  /** A plain bulkhead for each deployment, and a weighted draw for each attempt. */
  static Fleet.Balancer splitting(Fleet fleet) {
    return new BulkheadBalancer(
        fleet, fleet.accounts.stream().map(each -> builder(fleet).quota(each.quota())).toList());
  }

  /** A plain bulkhead that is not told the quota of the one deployment. */
  static Fleet.Balancer learning(Fleet fleet) {
    return new BulkheadBalancer(fleet, List.of(builder(fleet)));
  }

  private static BulkheadBuilder builder(Fleet fleet) {
    return LlmBulkhead.builder(fleet.accounts.getFirst().model(), ROOM_FOR_ALL)
        .fairQueue(ROOM_FOR_ALL)
        .timeSource(fleet.time);
  }

  @Override
  public void offer(Fleet.Caller caller) {
    attempt(caller, CallOptions.defaults(), -1, 0);
  }

  private void attempt(Fleet.Caller caller, CallOptions options, int failed, int retry) {
    int drawn = bulkheads.size() == 1 ? 0 : fleet.draw(each -> each != failed);
    Duration left = Duration.ofNanos(Math.max(0, fleet.timeLeft(caller)));
    Job job = caller.job();
    var _ =
        bulkheads
            .get(drawn)
            .acquireAsync(
                job.prompt().request(),
                options.withReservation(job.reservation()).withTimeout(left))
            .thenAccept(
                admission -> {
                  if (admission instanceof Permit permit) {
                    send(
                        caller,
                        permit,
                        permit.deployment().map(Integer::valueOf).orElse(drawn),
                        retry);
                  } else {
                    fleet.giveUp(caller);
                  }
                });
  }

  private void send(Fleet.Caller caller, Permit permit, int deployment, int retry) {
    Job job = caller.job();
    var cached = new AtomicLong();
    fleet.send(
        deployment,
        caller,
        reply -> {
          cached.set(reply.cached());
          feedback(reply).forEach(permit::feedback);
          if (reply.isRefusal()) {
            permit.feedback(Feedback.unserved());
            permit.release();
            tryAgain(caller, permit, deployment, retry);
            return;
          }
          Account account = fleet.accounts.get(deployment);
          permit.feedback(new Feedback.Served(account.model(), List.of()));
          if (job.streamed() && account.statesInputFirst()) {
            permit.reportUsage(usage(job, cached.get(), 1));
          }
        },
        () -> permit.release(usage(job, cached.get(), job.output())));
  }

  private List<Feedback> feedback(Link.Reply reply) {
    return reply.status() == Fleet.NO_CONNECTION
        ? List.of(Feedback.down())
        : wire.feedback(reply.status(), reply.headers(), reply.error().getBytes(UTF_8));
  }

  private static TokenUsage usage(Job job, long cached, long output) {
    return TokenUsage.of(job.input(), output).withCache(cached, job.prompt().tokens() - cached);
  }

  private void tryAgain(Fleet.Caller caller, Permit failed, int deployment, int retry) {
    if (retry == RetryingClient.SDK_RETRIES) {
      fleet.giveUp(caller);
      return;
    }
    CallOptions plain = CallOptions.defaults();
    attempt(
        caller,
        failed
            .deployment()
            .filter(_ -> fleet.links.size() > 1)
            .map(plain::withoutDeployment)
            .orElse(plain),
        deployment,
        retry + 1);
  }
}
