package dev.llmbulkhead.core.run;

import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Outcome;
import dev.llmbulkhead.core.engine.Ticket;
import dev.llmbulkhead.core.engine.Wait;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The wait of a call whose caller does not block. The caller gives up by completing, from outside,
 * the future that it was given or any that it derived from that: a timeout is usually put on the
 * last of a chain, whose functions then never run.
 */
final class AwaitedAdmission<T extends @Nullable Object> {
  private final Engine engine;
  private final Ticket ticket;
  private final Consumer<CompletableFuture<T>> onVerdict;
  private final GiveUp giveUp = new GiveUp();
  private final CompletableFuture<T> result = new Future<>(giveUp);
  private final AtomicBoolean delivered = new AtomicBoolean();
  private volatile @Nullable Wait wait;
  private volatile CallerContext caller = CallerContext.anonymous();

  private AwaitedAdmission(Engine engine, Ticket ticket, Consumer<CompletableFuture<T>> onVerdict) {
    this.engine = engine;
    this.ticket = ticket;
    this.onVerdict = onVerdict;
  }

  /**
   * Asks for admission. {@code onVerdict} is to complete the future that is returned. It runs once,
   * on this thread or after a wait on one of its own, unless the caller has given up by then.
   */
  static <T extends @Nullable Object> CompletableFuture<T> start(
      Engine engine, Ticket ticket, Consumer<CompletableFuture<T>> onVerdict) {
    var awaited = new AwaitedAdmission<T>(engine, ticket, onVerdict);
    try {
      Wait wait = engine.arrive(ticket, 0, awaited::changed);
      if (wait == null) {
        onVerdict.accept(awaited.result);
      } else {
        awaited.giveUp.abort = () -> engine.abort(wait);
        awaited.caller = CallerContext.current();
        awaited.wait = wait;
        awaited.changed();
      }
      return awaited.result;
    } catch (Throwable thrown) {
      engine.end(ticket, Outcome.UNSENT, null);
      throw thrown;
    }
  }

  /** Runs on the thread that reached the verdict, which must not run users' code. */
  private void changed() {
    Wait known = wait;
    if (known != null && known.isDecided() && !delivered.get()) {
      engine.time().execute(() -> deliver(known));
    }
  }

  private void deliver(Wait decided) {
    if (delivered.getAndSet(true)) {
      return;
    }
    giveUp.abort = null;
    engine.await(decided);
    if (giveUp.done && ticket.refusal() == null) {
      engine.end(ticket, Outcome.UNSENT, null);
      result.cancel(false);
    } else {
      caller.run(() -> onVerdict.accept(result));
    }
  }

  /** Shared by a chain of futures. It must not refer to them, or they would keep a permit alive. */
  private static final class GiveUp {
    volatile @Nullable Runnable abort;
    volatile boolean done;

    boolean after(boolean completed) {
      Runnable waiting = abort;
      if (waiting != null) {
        done = true;
        waiting.run();
      }
      return completed;
    }
  }

  /** A future that overrides each way to complete it from outside, as do all its dependents. */
  static final class Future<T extends @Nullable Object> extends CompletableFuture<T> {
    private final GiveUp giveUp;

    private Future(GiveUp giveUp) {
      this.giveUp = giveUp;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
      return new Future<>(giveUp);
    }

    @Override
    public boolean complete(T value) {
      return giveUp.after(super.complete(value));
    }

    @Override
    public boolean completeExceptionally(Throwable failure) {
      return giveUp.after(super.completeExceptionally(failure));
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
      return giveUp.after(super.cancel(mayInterruptIfRunning));
    }

    @Override
    public CompletableFuture<T> completeAsync(Supplier<? extends T> supplier, Executor executor) {
      var unused = whenComplete((value, failure) -> giveUp.after(true));
      return super.completeAsync(supplier, executor);
    }

    @Override
    public void obtrudeValue(T value) {
      super.obtrudeValue(value);
      giveUp.after(true);
    }

    @Override
    public void obtrudeException(Throwable failure) {
      super.obtrudeException(failure);
      giveUp.after(true);
    }
  }
}
