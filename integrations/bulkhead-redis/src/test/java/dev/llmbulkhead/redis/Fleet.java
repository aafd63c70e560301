package dev.llmbulkhead.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.shared.SharedStats;
import dev.llmbulkhead.shared.SharedTerms;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.UnaryOperator;

/** Replicas of one bulkhead in this JVM, each with its own connections. */
final class Fleet implements AutoCloseable {
  static final LlmRequest REQUEST = LlmRequest.builder().user("a secret prompt").build();

  /** Long enough that a busy machine is never taken for an outage. */
  static final Duration NEVER_LATE = Duration.ofSeconds(30);

  /** A permit that nobody can reach is released, and many tests drop theirs. */
  private static final Queue<Permit> KEPT = new ConcurrentLinkedQueue<>();

  final String name = UUID.randomUUID().toString();
  private final List<LlmBulkhead> replicas = new ArrayList<>();
  private final List<BareGate> gates = new ArrayList<>();

  Fleet() {
    assertThat(Logged.about(name)).isEmpty();
  }

  BareGate bare(RedisLimits store, SharedTerms.Allowance... allowances) {
    return bare(store, new SharedTerms(Limits.of(1), List.of(allowances)));
  }

  BareGate bare(RedisLimits store, SharedTerms terms) {
    gates.add(new BareGate(store, name, terms));
    gates.getLast().await(SharedState.CONNECTED);
    return gates.getLast();
  }

  /** Builds a replica, whether or not it reaches the server. */
  LlmBulkhead start(RedisLimits store, int slots, UnaryOperator<BulkheadBuilder> settings) {
    BulkheadBuilder builder = LlmBulkhead.builder("gpt-4o", slots).name(name).shareLimits(store);
    replicas.add(settings.apply(builder).build());
    return replicas.getLast();
  }

  LlmBulkhead join(RedisLimits store, int slots, UnaryOperator<BulkheadBuilder> settings) {
    LlmBulkhead replica = start(store, slots, settings);
    awaitState(replica, SharedState.CONNECTED);
    return replica;
  }

  /** Waits until every replica is connected, knows of all the others and sees these totals. */
  void awaitTotals(long slots, long tokens) {
    for (LlmBulkhead replica : replicas) {
      awaitTotals(replica, replicas.size(), slots, tokens);
    }
  }

  static void awaitTotals(LlmBulkhead replica, int replicas, long slots, long tokens) {
    try {
      Eventually.holds(
          "the totals",
          () -> {
            SharedStats seen = shared(replica);
            return seen.state() == SharedState.CONNECTED
                && seen.replicas() == replicas
                && seen.slotsInUse() == slots
                && seen.inFlightTokens() == tokens;
          });
    } catch (AssertionError e) {
      throw new AssertionError(
          "Expected %d replicas, %d slots and %d tokens, but saw %s"
              .formatted(replicas, slots, tokens, shared(replica)),
          e);
    }
  }

  static void awaitState(LlmBulkhead replica, SharedState state) {
    Eventually.holds("the state " + state, () -> shared(replica).state() == state);
  }

  static SharedStats shared(LlmBulkhead replica) {
    return replica.stats().shared().orElseThrow();
  }

  static CallOptions sized(long tokens) {
    return CallOptions.defaults().withReservation(Reservation.of(0, tokens));
  }

  static Permit take(LlmBulkhead replica, long tokens) {
    return keep(replica.acquire(REQUEST, sized(tokens)).orElseThrow());
  }

  static Permit keep(Permit permit) {
    KEPT.add(permit);
    return permit;
  }

  static Rejection refusal(LlmBulkhead replica, long tokens) {
    Admission admission = replica.acquire(REQUEST, sized(tokens));
    assertThat(admission).isInstanceOf(Rejection.class);
    return (Rejection) admission;
  }

  /** Takes calls of one size until one is refused. */
  static List<Permit> takeAll(LlmBulkhead replica, long tokens) {
    var permits = new ArrayList<Permit>();
    while (replica.acquire(REQUEST, sized(tokens).withTimeout(Duration.ZERO)) instanceof Permit p) {
      permits.add(keep(p));
    }
    return permits;
  }

  /** Begins a call, and returns once it waits in the queue. */
  static CompletableFuture<Admission> queue(LlmBulkhead replica, CallOptions options) {
    int before = replica.stats().pending();
    CompletableFuture<Admission> waiter = replica.acquireAsync(REQUEST, options);
    Eventually.holds("a waiter", () -> replica.stats().pending() > before || waiter.isDone());
    assertThat(waiter).isNotDone();
    return waiter;
  }

  @Override
  public void close() {
    replicas.forEach(LlmBulkhead::close);
    gates.forEach(bare -> bare.gate.close());
  }
}
