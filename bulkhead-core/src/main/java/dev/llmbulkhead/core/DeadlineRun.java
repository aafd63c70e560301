package dev.llmbulkhead.core;

import dev.llmbulkhead.BorrowDeadlineException;
import dev.llmbulkhead.BulkheadCallback;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.scope.Forks;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.monitor.AbandonCause;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** One callback on a thread of its own, under a deadline for its borrowed slot. */
final class DeadlineRun<T extends @Nullable Object, E extends Exception> {
  private final Runner runner;
  private final Ticket ticket;
  private final BulkheadCallback<T, E> callback;
  private final Duration deadline;
  private final TimeSource time;

  // Guarded by this, so that the deadline either passes while the callback runs or not at all.
  private @Nullable Thread worker;
  private boolean finished;
  private boolean expired;
  private @Nullable CompletableFuture<?> abandonDelivered;
  private @Nullable T result;
  private @Nullable Throwable failure;

  DeadlineRun(
      Runner runner,
      Ticket ticket,
      BulkheadCallback<T, E> callback,
      Duration deadline,
      TimeSource time) {
    this.runner = runner;
    this.ticket = ticket;
    this.callback = callback;
    this.deadline = deadline;
    this.time = time;
  }

  @SuppressWarnings("NullAway") // The result is null only where T allows that.
  T run() throws E {
    var alarm = new Alarm(time, Alarm.nanos(deadline), this::expire);
    try (Forks forks = Forks.open()) {
      if (ticket.borrowedSlot()) {
        alarm.arm();
      }
      forks.fork(this::work);
      forks.join();
    } catch (Throwable thrown) {
      alarm.cancel();
      throw thrown;
    }
    CompletableFuture<?> delivered;
    synchronized (this) {
      if (!expired && result instanceof CompletionStage<?> stage) {
        // The work goes on, and so does the deadline on its slot.
        var _ = stage.whenComplete((_, _) -> alarm.cancel());
        return result;
      }
      alarm.cancel();
      if (!expired) {
        if (failure != null) {
          throw Runner.<E>rethrow(failure);
        }
        return result;
      }
      delivered = abandonDelivered;
    }
    if (delivered != null) {
      delivered.join();
    }
    if (result instanceof CompletionStage<?> stage) {
      ticket.bulkhead.releases.holdUntil(ticket, stage);
    }
    throw new BorrowDeadlineException(ticket, deadline, failure);
  }

  private void work() {
    synchronized (this) {
      worker = Thread.currentThread();
      if (expired) {
        worker.interrupt();
      }
    }
    T returned = null;
    Throwable thrown = null;
    try {
      returned = runner.invoke(ticket, callback);
    } catch (Throwable e) {
      thrown = e;
    }
    synchronized (this) {
      worker = null;
      finished = !(returned instanceof CompletionStage<?>);
      result = returned;
      failure = thrown;
    }
  }

  /** Runs on the timer's thread, so it leaves the listeners to another. */
  private synchronized void expire() {
    if (!finished
        && ticket.bulkhead.releases.abandon(ticket, AbandonCause.DEADLINE, this::deliverLater)) {
      expired = true;
      if (worker != null) {
        worker.interrupt();
      }
    }
  }

  private synchronized void deliverLater(Runnable delivery) {
    abandonDelivered = CompletableFuture.runAsync(delivery, time::execute);
  }
}
