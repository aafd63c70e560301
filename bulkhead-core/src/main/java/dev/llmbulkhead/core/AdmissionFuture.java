package dev.llmbulkhead.core;

import dev.llmbulkhead.Admission;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The future of a call that waits. Completing it from outside ends the wait. It overrides the ways
 * to do that instead of adding a dependent, which would triple what each waiter keeps on the heap.
 */
final class AdmissionFuture extends CompletableFuture<Admission>
    implements Consumer<Wait>, Runnable {
  private final Bulkhead bulkhead;
  private volatile @Nullable Wait wait;

  private AdmissionFuture(Bulkhead bulkhead) {
    this.bulkhead = bulkhead;
  }

  /** Admits or refuses a call without blocking. */
  static CompletableFuture<Admission> admit(Ticket ticket) {
    var future = new AdmissionFuture(ticket.bulkhead);
    Object entry = ticket.bulkhead.admissions.arrive(ticket, 0, future);
    if (entry instanceof Wait wait) {
      future.wait = wait;
      return future;
    }
    return CompletableFuture.completedFuture((Admission) entry);
  }

  /** Hears the verdict, on the thread that reached it, which must not run users' dependents. */
  @Override
  public void accept(Wait decided) {
    wait = decided;
    bulkhead.time.execute(this);
  }

  @Override
  public void run() {
    Admission verdict = bulkhead.admissions.collect(Objects.requireNonNull(wait));
    if (!super.complete(verdict) && verdict instanceof Ticket unwanted) {
      bulkhead.releases.releaseUnsent(unwanted);
    }
  }

  @Override
  public boolean complete(Admission value) {
    return endWait(super.complete(value));
  }

  @Override
  public boolean completeExceptionally(Throwable failure) {
    return endWait(super.completeExceptionally(failure));
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    return endWait(super.cancel(mayInterruptIfRunning));
  }

  @Override
  public CompletableFuture<Admission> completeAsync(
      Supplier<? extends Admission> supplier, Executor executor) {
    var _ = whenComplete((_, _) -> endWait(true));
    return super.completeAsync(supplier, executor);
  }

  @Override
  public void obtrudeValue(Admission value) {
    super.obtrudeValue(value);
    endWait(true);
  }

  @Override
  public void obtrudeException(Throwable failure) {
    super.obtrudeException(failure);
    endWait(true);
  }

  private boolean endWait(boolean completed) {
    bulkhead.admissions.abort(Objects.requireNonNull(wait));
    return completed;
  }
}
