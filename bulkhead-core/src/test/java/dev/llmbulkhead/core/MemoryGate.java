package dev.llmbulkhead.core;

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

/**
 * A store in memory, which answers by itself. A test plays the other replicas. It says to retry
 * only when it owes that, so a bulkhead that stops waiting too soon is left waiting.
 */
final class MemoryGate implements SharedLimits, Gate {
  /** What the other replicas have used up. */
  enum Shortage {
    NONE,
    SLOTS,
    TOKENS,
    QUOTA
  }

  volatile boolean unreachable;
  volatile String pausedUpstream;
  volatile Duration pause;

  private final Executor replies;
  private Listener listener;
  private Limits limits;
  private Shortage shortage = Shortage.NONE;
  private boolean owesRetry;
  private long slots;
  private long tokens;
  private QuotaCost spent = QuotaCost.NONE;
  private int resets;
  private boolean closed;

  MemoryGate(Executor replies) {
    this.replies = replies;
  }

  @Override
  public synchronized Gate open(String name, SharedTerms terms, Listener listener) {
    this.limits = terms.limits();
    this.listener = listener;
    return this;
  }

  synchronized Listener listener() {
    return listener;
  }

  synchronized Limits limits() {
    return limits;
  }

  synchronized QuotaCost spent() {
    return spent;
  }

  synchronized boolean isClosed() {
    return closed;
  }

  void othersCause(Shortage next) {
    change(() -> shortage = next);
  }

  private void change(Runnable change) {
    boolean owed;
    synchronized (this) {
      change.run();
      owed = owesRetry;
      owesRetry = false;
    }
    if (owed) {
      replies.execute(listener()::mayRetry);
    }
  }

  @Override
  public CompletionStage<Answer> admit(Demand demand) {
    Answer answer = decide(demand);
    return CompletableFuture.supplyAsync(() -> answer, replies);
  }

  private synchronized Answer decide(Demand demand) {
    boolean lacksSlot =
        demand.slots() > 0 && (shortage == Shortage.SLOTS || slots >= limits.maxConcurrent());
    boolean lacksTokens = demand.tokens() > 0 && shortage == Shortage.TOKENS;
    Duration quotaDelay = Duration.ofSeconds(shortage == Shortage.QUOTA ? 1 : 0);
    if (lacksSlot || lacksTokens || quotaDelay.isPositive()) {
      var denial = new Denial(lacksSlot, lacksTokens, quotaDelay, Duration.ZERO, false);
      owesRetry |= demand.patience().waitsOut(denial);
      return denial;
    }
    var held = new Held();
    held.set(demand.slots(), demand.tokens());
    held.settle(demand.cost());
    return held;
  }

  private final class Held implements Hold {
    private final int resetsBefore = resets;
    private int ownSlots;
    private long ownTokens;

    @Override
    public void resize(int newSlots, long newTokens) {
      change(() -> set(newSlots, newTokens));
    }

    void set(int newSlots, long newTokens) {
      slots += newSlots - ownSlots;
      tokens += newTokens - ownTokens;
      ownSlots = newSlots;
      ownTokens = newTokens;
    }

    @Override
    public void settle(QuotaCost change) {
      synchronized (MemoryGate.this) {
        spent = resets == resetsBefore ? spent.plus(change) : spent;
      }
    }
  }

  @Override
  public synchronized void stopWaiting() {
    owesRetry = false;
  }

  @Override
  public void pause(String upstream, Duration length) {
    pausedUpstream = upstream;
    pause = length;
  }

  @Override
  public synchronized void resetQuota() {
    resets++;
    spent = QuotaCost.NONE;
  }

  @Override
  public CompletionStage<Limits> propose(SharedTerms next) {
    if (unreachable) {
      return CompletableFuture.failedFuture(new IllegalStateException("unreachable"));
    }
    proposeLater(next);
    return CompletableFuture.completedFuture(limits());
  }

  @Override
  public void proposeLater(SharedTerms next) {
    change(() -> limits = next.limits().revision() > limits.revision() ? next.limits() : limits);
  }

  @Override
  public synchronized SharedStats stats() {
    return SharedStats.of(SharedState.CONNECTED).withTotals(1, slots, tokens);
  }

  @Override
  public synchronized void close() {
    closed = true;
  }
}
