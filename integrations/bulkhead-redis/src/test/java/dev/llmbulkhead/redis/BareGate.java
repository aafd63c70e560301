package dev.llmbulkhead.redis;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.shared.SharedTerms;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** A gate with no bulkhead in front of it, so that only the store decides. */
final class BareGate implements Gate.Listener {
  record Pause(String upstream, Duration left) {}

  final List<Pause> pauses = new CopyOnWriteArrayList<>();
  final AtomicInteger resets = new AtomicInteger();
  final Gate gate;
  private final SharedTerms terms;

  BareGate(RedisLimits store, String name, SharedTerms terms) {
    this.terms = terms;
    gate = store.open(name, terms, this);
  }

  static Gate.Demand demand(long tokens, Gate.Patience patience) {
    return new Gate.Demand(0, 0, false, new QuotaCost(1, tokens, 0, 0), patience);
  }

  Gate.Answer ask(long tokens) {
    return ask(tokens, Gate.Patience.NONE);
  }

  Gate.Answer ask(long tokens, Gate.Patience patience) {
    return gate.admit(demand(tokens, patience)).toCompletableFuture().join();
  }

  /** Returns how many calls of one size get through. */
  int spendAll(long tokens) {
    int calls = 0;
    while (ask(tokens) instanceof Gate.Hold) {
      calls++;
    }
    return calls;
  }

  /** Returns once the server has all this replica's news, and the replica has the server's. */
  void sync() {
    gate.propose(terms).toCompletableFuture().join();
    gate.propose(terms).toCompletableFuture().join();
  }

  void await(SharedState state) {
    Eventually.holds("the state " + state, () -> gate.stats().state() == state);
  }

  void await(SharedState state, int replicas) {
    Eventually.holds(
        state + " with " + replicas,
        () -> gate.stats().state() == state && gate.stats().replicas() == replicas);
  }

  @Override
  public SharedTerms termsOf(Limits limits) {
    return new SharedTerms(limits, terms.allowances());
  }

  @Override
  public void mayRetry() {}

  @Override
  public void limitsChanged(Limits limits) {}

  @Override
  public void paused(String upstream, Duration left) {
    pauses.add(new Pause(upstream, left));
  }

  @Override
  public void quotaReset() {
    resets.incrementAndGet();
  }

  @Override
  public void stateChanged(SharedState previous, SharedState current) {}
}
