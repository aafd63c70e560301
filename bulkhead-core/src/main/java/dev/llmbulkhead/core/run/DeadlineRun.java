package dev.llmbulkhead.core.run;

import dev.llmbulkhead.BorrowDeadlineException;
import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.core.engine.CallHandle;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Ticket;
import dev.llmbulkhead.core.scope.Forks;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.monitor.AbandonCause;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** One callback on a thread of its own, under a deadline for its borrowed slot. */
final class DeadlineRun<T extends @Nullable Object, E extends Exception> {
  private final Engine engine;
  private final Ticket ticket;
  private final Callable<T> callback;
  private final Duration deadline;

  /** Makes the deadline pass either while the callback runs or not at all. */
  private final ReentrantLock lock = new ReentrantLock();

  private @Nullable Thread worker;
  private boolean finished;
  private boolean expired;
  private volatile @Nullable CompletableFuture<?> abandonDelivered;
  private @Nullable T result;
  private @Nullable Throwable failure;

  DeadlineRun(Engine engine, Ticket ticket, Callable<T> callback, Duration deadline) {
    this.engine = engine;
    this.ticket = ticket;
    this.callback = callback;
    this.deadline = deadline;
  }

  @SuppressWarnings("NullAway") // The result is null only where T allows that.
  T run() throws E {
    var alarm = new Alarm(engine.time(), Alarm.nanos(deadline), () -> locked(this::expire));
    try (Forks forks = Forks.open()) {
      if (ticket.borrowedSlot()) {
        alarm.arm();
      }
      CallerContext.current().executor(forks::fork).execute(this::work);
      forks.join();
    } catch (Throwable thrown) {
      alarm.close();
      throw thrown;
    }
    boolean late = locked(() -> expired);
    if (!late && result instanceof CompletionStage<?> stage) {
      // The work goes on, and so does the deadline on its slot.
      var unused = stage.whenComplete((value, thrown) -> alarm.close());
      return result;
    }
    alarm.close();
    if (!late) {
      if (failure != null) {
        throw Runner.<E>rethrow(failure);
      }
      return result;
    }
    if (abandonDelivered != null) {
      abandonDelivered.join();
    }
    if (result instanceof CompletionStage<?> stage) {
      engine.holdUntil(ticket, stage);
    }
    throw new BorrowDeadlineException(new CallHandle(engine, ticket), deadline, failure);
  }

  private void work() {
    Thread thread = Thread.currentThread();
    if (locked(() -> (worker = thread) != null && expired)) {
      thread.interrupt();
    }
    try {
      result = callback.call();
    } catch (Throwable e) {
      failure = e;
    }
    locked(
        () -> {
          worker = null;
          finished = !(result instanceof CompletionStage<?>);
          return finished;
        });
  }

  /** Runs on the timer's thread, so it leaves the listeners to another. */
  private boolean expire() {
    Executor elsewhere =
        delivery -> abandonDelivered = CompletableFuture.runAsync(delivery, engine.time()::execute);
    if (!finished && engine.abandonSlot(ticket, AbandonCause.DEADLINE, elsewhere)) {
      expired = true;
      if (worker != null) {
        worker.interrupt();
      }
    }
    return expired;
  }

  private boolean locked(BooleanSupplier step) {
    lock.lock();
    try {
      return step.getAsBoolean();
    } finally {
      lock.unlock();
    }
  }
}
