package dev.llmbulkhead.core;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedLimits;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.shared.SharedStats;
import dev.llmbulkhead.shared.SharedTerms;
import dev.llmbulkhead.snapshot.Snapshots;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A gate that answers when the test says, so that anything can happen to a call meanwhile. */
final class ManualGate implements SharedLimits, Gate {
  static final Denial NO_SLOT = new Denial(true, false, Duration.ZERO, Duration.ZERO, false);
  static final Denial NO_TOKENS = new Denial(false, true, Duration.ZERO, Duration.ZERO, false);

  private final Queue<Asked> asked = new ConcurrentLinkedQueue<>();
  Listener listener;
  SharedTerms terms;
  volatile long slots;
  volatile long tokens;
  volatile QuotaCost spent = QuotaCost.NONE;
  volatile int stops;
  volatile boolean closed;

  private record Asked(Demand demand, CompletableFuture<Answer> answer) {}

  /** Returns the tokens of each unanswered demand, oldest first. */
  List<Long> asking() {
    return asked.stream().map(each -> each.demand().tokens()).toList();
  }

  Demand oldestDemand() {
    return asked.element().demand();
  }

  void grant() {
    Asked oldest = asked.remove();
    var hold =
        new Hold() {
          int ownSlots;
          long ownTokens;

          @Override
          public void resize(int newSlots, long newTokens) {
            synchronized (ManualGate.this) {
              slots += newSlots - ownSlots;
              tokens += newTokens - ownTokens;
              ownSlots = newSlots;
              ownTokens = newTokens;
            }
          }

          @Override
          public void settle(QuotaCost change) {
            synchronized (ManualGate.this) {
              spent = spent.plus(change);
            }
          }
        };
    hold.resize(oldest.demand().slots(), oldest.demand().tokens());
    hold.settle(oldest.demand().cost());
    oldest.answer().complete(hold);
  }

  void deny(Answer answer) {
    asked.remove().answer().complete(answer);
  }

  void fail() {
    asked.remove().answer().completeExceptionally(new IllegalStateException("broken"));
  }

  @Override
  public Gate open(String name, SharedTerms terms, Listener listener) {
    this.terms = terms;
    this.listener = listener;
    return this;
  }

  @Override
  public CompletionStage<Answer> admit(Demand demand) {
    var answer = new CompletableFuture<Answer>();
    asked.add(new Asked(demand, answer));
    return answer;
  }

  @Override
  public synchronized void stopWaiting() {
    stops++;
  }

  @Override
  public void pause(String upstream, Duration length) {}

  @Override
  public void resetQuota() {
    spent = QuotaCost.NONE;
  }

  @Override
  public CompletionStage<Limits> propose(SharedTerms next) {
    return CompletableFuture.completedFuture(next.limits());
  }

  @Override
  public void proposeLater(SharedTerms next) {}

  @Override
  public SharedStats stats() {
    return new Snapshots.SharedStats(SharedState.CONNECTED, 1, slots, tokens, 0, 0);
  }

  @Override
  public void close() {
    closed = true;
  }
}
