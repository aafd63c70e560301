package dev.llmbulkhead.races;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedLimits;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.shared.SharedStats;
import dev.llmbulkhead.shared.SharedTerms;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** A store in memory with one slot for all replicas. */
final class OneSlotGate implements SharedLimits, Gate, Gate.Hold {
  final AtomicBoolean taken = new AtomicBoolean();
  final AtomicInteger denials = new AtomicInteger();

  private final Executor replies;
  private Listener listener;

  OneSlotGate(Executor replies) {
    this.replies = replies;
  }

  /** Frees the slot that another replica held. */
  void freeElsewhere() {
    taken.set(false);
    listener.mayRetry();
  }

  @Override
  public Gate open(String name, SharedTerms terms, Listener listener) {
    this.listener = listener;
    return this;
  }

  @Override
  public CompletionStage<Answer> admit(Demand demand) {
    boolean denied = taken.getAndSet(true);
    denials.addAndGet(denied ? 1 : 0);
    Answer answer = denied ? new Denial(true, false, Duration.ZERO, Duration.ZERO, false) : this;
    var reply = new CompletableFuture<Answer>();
    replies.execute(() -> reply.complete(answer));
    return reply;
  }

  @Override
  public void resize(int slots, long tokens) {
    if (!taken.getAndSet(slots > 0)) {
      throw new AssertionError("The slot was given back twice");
    }
  }

  @Override
  public void settle(QuotaCost change) {}

  @Override
  public void stopWaiting() {}

  @Override
  public void pause(String upstream, Duration length) {}

  @Override
  public void resetQuota() {}

  @Override
  public CompletionStage<Limits> propose(SharedTerms terms) {
    return CompletableFuture.completedFuture(terms.limits());
  }

  @Override
  public void proposeLater(SharedTerms terms) {}

  @Override
  public SharedStats stats() {
    return SharedStats.of(SharedState.CONNECTED);
  }

  @Override
  public void close() {}
}
