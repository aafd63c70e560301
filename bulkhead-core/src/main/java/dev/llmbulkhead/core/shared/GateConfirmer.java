package dev.llmbulkhead.core.shared;

import dev.llmbulkhead.core.engine.Confirmer;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Ticket;
import dev.llmbulkhead.core.engine.UserCodeErrors;
import dev.llmbulkhead.core.upstream.Charge;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedLimits;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Has each grant confirmed by a gate. It calls the gate outside the lock, but in the order that the
 * lock gave. Otherwise a call could reach the store before the release whose place it took, and be
 * denied for no reason.
 */
public final class GateConfirmer implements Confirmer {
  private final Queue<Runnable> outbox = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean sending = new AtomicBoolean();
  private volatile @Nullable Engine engine;
  private volatile @Nullable Gate gate;
  private volatile @Nullable DeploymentGates deployments;

  /** Opens the gate. This is the last step of building a bulkhead, as the gate may call back. */
  public StoredLimits open(Engine engine, String name, SharedLimits store) {
    this.engine = engine;
    var ofDeployments = new DeploymentGates(store, name, engine.controls());
    deployments = ofDeployments;
    var limits = new StoredLimits(engine, name, this::gate, ofDeployments);
    gate = store.open(name, Terms.of(engine.controls().limits()), limits);
    ofDeployments.follow();
    send();
    return limits;
  }

  public Gate gate() {
    return Objects.requireNonNull(gate);
  }

  @Override
  public int confirm(Ticket ticket, Gate.Patience patience, Executor afterLock) {
    Charge charge = ticket.charge();
    QuotaCost cost = charge == null ? QuotaCost.NONE : charge.price();
    String deployment = ticket.deployment();
    var demand =
        new Gate.Demand(
            ticket.kind().holdsCapacity() ? 1 : 0,
            ticket.need(),
            ticket.isHighPriority(),
            deployment == null ? cost : QuotaCost.NONE,
            patience);
    post(() -> ask(null, ticket, demand, afterLock), afterLock);
    if (deployment == null) {
      return 1;
    }
    // A call that a deployment denies goes elsewhere, so no place is to be kept for it there.
    var there = new Gate.Demand(1, 0, false, cost, Gate.Patience.NONE);
    post(() -> ask(deployment, ticket, there, afterLock), afterLock);
    return 2;
  }

  private @Nullable Gate gateOf(@Nullable String deployment) {
    return deployment == null ? gate : Objects.requireNonNull(deployments).of(deployment);
  }

  private void ask(
      @Nullable String deployment, Ticket ticket, Gate.Demand demand, Executor afterLock) {
    Consumer<Gate.@Nullable Answer> onAnswer =
        answer ->
            Objects.requireNonNull(engine)
                .answer(
                    ticket,
                    demand,
                    answer instanceof Gate.Hold hold
                        ? inOrder(hold, afterLock)
                        : Objects.requireNonNullElseGet(answer, Gate.Unavailable::new),
                    deployment != null);
    Gate store = gateOf(deployment);
    if (store == null) {
      // Either its gate is still to open, or it was removed under a call whose attempts stay there.
      boolean removed =
          !Objects.requireNonNull(engine).controls().limits().deployments().containsKey(deployment);
      onAnswer.accept(removed ? NOTHING_HELD : null);
      return;
    }
    try {
      var unused = store.admit(demand).whenComplete((answer, failure) -> onAnswer.accept(answer));
    } catch (RuntimeException e) {
      onAnswer.accept(null);
      throw e;
    }
  }

  /** Returns a hold that can be called under the lock. */
  private Gate.Hold inOrder(Gate.Hold hold, Executor afterLock) {
    return new Gate.Hold() {
      @Override
      public void resize(int slots, long tokens) {
        post(() -> hold.resize(slots, tokens), afterLock);
      }

      @Override
      public void settle(QuotaCost change) {
        if (!change.equals(QuotaCost.NONE)) {
          post(() -> hold.settle(change), afterLock);
        }
      }
    };
  }

  /** An upstream's name may hold a credential, so only a digest reaches the store. */
  @Override
  public String keyOf(String upstream) {
    try {
      byte[] digest =
          MessageDigest.getInstance("SHA-256").digest(upstream.getBytes(StandardCharsets.UTF_8));
      return HexFormat.of().formatHex(digest, 0, 16);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every JVM has SHA-256", e);
    }
  }

  @Override
  public void tell(@Nullable String deployment, Consumer<Gate> news, Executor afterLock) {
    post(() -> Optional.ofNullable(gateOf(deployment)).ifPresent(news), afterLock);
  }

  @Override
  public void close(Executor afterLock) {
    post(() -> Objects.requireNonNull(deployments).close(), afterLock);
    tell(null, Gate::close, afterLock);
  }

  private void post(Runnable news, Executor afterLock) {
    afterLock.execute(this::send);
    outbox.add(news);
  }

  /** Empties the outbox, unless another thread is at it. */
  private void send() {
    while (gate != null && !outbox.isEmpty() && sending.compareAndSet(false, true)) {
      try {
        for (Runnable news = outbox.poll(); news != null; news = outbox.poll()) {
          try {
            news.run();
          } catch (RuntimeException e) {
            UserCodeErrors.log("The gate of the shared limits", e);
          }
        }
      } finally {
        sending.set(false);
      }
    }
  }
}
