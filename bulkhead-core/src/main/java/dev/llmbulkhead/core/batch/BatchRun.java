package dev.llmbulkhead.core.batch;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.batch.BatchDeadlineException;
import dev.llmbulkhead.batch.ItemOutcome;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Outcome;
import dev.llmbulkhead.core.engine.Ticket;
import dev.llmbulkhead.core.engine.Wait;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.run.Runner;
import dev.llmbulkhead.core.scope.Forks;
import dev.llmbulkhead.core.time.Alarm;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Iterator;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One run of a batch. The owner's thread does all but the tasks: it pulls an item, gets it
 * admitted, forks it, and hands over what has finished. It parks in one place, from which a grant,
 * a finished item, the deadline and an interrupt all wake it. So it never sleeps through a failure
 * while it waits for room, and it never forks into a cancelled scope.
 */
final class BatchRun<I, R extends @Nullable Object> {
  private final BatchSpec<I> spec;
  private final Engine engine;
  private final Batch.Task<? super I, ? extends R, ?> task;
  private final Consumer<? super ItemOutcome<I, R>> consumer;
  private final Thread owner = Thread.currentThread();
  private final Alarm deadline;
  private final ConcurrentLinkedQueue<Finished<I, R>> finished = new ConcurrentLinkedQueue<>();
  private final ArrayDeque<Item<I>> putBack = new ArrayDeque<>();
  private final OptionalLong total;
  private final long started;

  /** The item that is waiting for room, or has it and is about to be forked. */
  private @Nullable Candidate<I> candidate;

  private @Nullable Rejection shutdown;
  private boolean exhausted;
  private long pulled;
  private long succeeded;
  private long failed;
  private long putBacks;
  private int running;

  private record Item<I>(long index, I value, int attempt) {}

  /** An item with its admission, or with its wait for one. */
  private record Candidate<I>(Item<I> item, Ticket ticket, @Nullable Wait waiting) {
    boolean isDecided() {
      return waiting == null || waiting.isDecided();
    }
  }

  private record Finished<I, R extends @Nullable Object>(
      Item<I> item, @Nullable R result, @Nullable Throwable thrown, boolean putBack) {}

  BatchRun(
      BatchSpec<I> spec,
      Batch.Task<? super I, ? extends R, ?> task,
      Consumer<? super ItemOutcome<I, R>> consumer) {
    this.spec = spec;
    this.engine = spec.runner().engine();
    this.task = task;
    this.consumer = consumer;
    this.total =
        spec.items() instanceof Collection<?> all
            ? OptionalLong.of(all.size())
            : OptionalLong.empty();
    this.started = engine.time().nanoTime();
    this.deadline = Alarm.waking(engine.time(), Alarm.nanos(spec.limit()));
  }

  Batch.Progress run() throws InterruptedException {
    try (deadline;
        Forks forks = Forks.open()) {
      try {
        Iterator<? extends I> source = spec.items().iterator();
        while (step(source, forks)) {
          checkStopped();
        }
      } finally {
        // Before the scope waits for its threads, or their room would go to this waiter.

        dropCandidate();
      }
      forks.join();
    }
    if (shutdown != null) {
      throw new BulkheadRejectedException(shutdown);
    }
    return progress();
  }

  /** Does the most urgent thing, and returns false once there is nothing left to do. */
  private boolean step(Iterator<? extends I> source, Forks forks) throws InterruptedException {
    // Read first: an item that fails says so before it frees the room that decides the candidate.
    Candidate<I> decided = candidate != null && candidate.isDecided() ? candidate : null;
    if (!finished.isEmpty()) {
      handOverFinished();
    } else if (decided != null) {
      checkStopped();
      start(decided, forks);
    } else if (candidate == null && shutdown == null && (!putBack.isEmpty() || !exhausted)) {
      pull(source);
    } else if (candidate == null && running == 0) {
      return false;
    } else if (!deadline.hasRung()) {
      LockSupport.park(this);
    }
    return true;
  }

  private void checkStopped() throws InterruptedException {
    if (owner.isInterrupted()) {
      throw new InterruptedException(
          "The batch was interrupted after " + (succeeded + failed) + " items");
    }
    if (deadline.hasRung()) {
      throw new BatchDeadlineException(Objects.requireNonNull(spec.limit()), succeeded + failed);
    }
  }

  private void pull(Iterator<? extends I> source) {
    Item<I> item = putBack.poll();
    if (item == null) {
      exhausted = !source.hasNext();
      if (exhausted) {
        return;
      }
      item = new Item<>(pulled++, source.next(), 1);
    }
    try {
      I value = item.value();
      Ticket ticket =
          spec.runner()
              .ticket(spec.toRequest().apply(value), spec.optionsOf().apply(value), Kind.ITEM);
      try {
        candidate = new Candidate<>(item, ticket, engine.arrive(ticket, 0, null));
      } catch (Throwable thrown) {
        engine.end(ticket, Outcome.UNSENT, null);
        throw thrown;
      }
    } catch (RuntimeException e) {
      fail(item, e);
      reportProgress();
    }
  }

  private void start(Candidate<I> decided, Forks forks) {
    candidate = null;
    Rejection rejection = refusalOf(decided);
    if (rejection != null) {
      shutdown = rejection.reason() == RejectReason.SHUTDOWN ? rejection : null;
      if (shutdown == null) {
        fail(decided.item(), new BulkheadRejectedException(rejection));
        reportProgress();
      }
      return;
    }
    try {
      CallerContext.current()
          .executor(forks::fork)
          .execute(() -> work(decided.item(), decided.ticket()));
      running++;
    } catch (Throwable thrown) {
      engine.end(decided.ticket(), Outcome.UNSENT, null);
      throw thrown;
    }
  }

  private @Nullable Rejection refusalOf(Candidate<I> decided) {
    if (decided.waiting() != null) {
      engine.await(decided.waiting());
    }
    return decided.ticket().refusal();
  }

  private void dropCandidate() {
    if (candidate != null) {
      if (candidate.waiting() != null) {
        engine.abort(candidate.waiting());
      }
      if (refusalOf(candidate) == null) {
        engine.end(candidate.ticket(), Outcome.UNSENT, null);
      }
    }
  }

  /** Runs on the item's own thread. */
  private void work(Item<I> item, Ticket ticket) {
    var call = new ItemCall(engine, ticket, item.attempt(), spec.putBacks());
    R result = null;
    Throwable thrown = null;
    try {
      result = spec.runner().<R, Exception>call(ticket, same -> task.run(item.value(), call));
      if (result instanceof CompletionStage<?> stage) {
        awaitCompletion(stage);
      }
    } catch (Throwable e) {
      thrown = e;
    }
    finished.add(new Finished<I, R>(item, result, thrown, call.isPutBack()));
    if (thrown == null || result != null) {
      spec.runner().endAfter(ticket, result, same -> null);
    } else {
      engine.fail(ticket, thrown);
    }
    LockSupport.unpark(owner);
  }

  private static void awaitCompletion(CompletionStage<?> stage) throws InterruptedException {
    var done = new CountDownLatch(1);
    var unused = stage.whenComplete((value, failure) -> done.countDown());
    done.await();
  }

  @SuppressWarnings("NullAway") // The result is null only where R allows that.
  private void handOverFinished() {
    for (Finished<I, R> done = finished.poll(); done != null; done = finished.poll()) {
      Item<I> item = done.item();
      running--;
      if (done.thrown() != null && !(done.thrown() instanceof Exception)) {
        throw Runner.<Error>rethrow(done.thrown());
      } else if (done.putBack()) {
        putBacks++;
        putBack.add(new Item<>(item.index(), item.value(), item.attempt() + 1));
      } else if (done.thrown() instanceof Exception exception) {
        fail(item, exception);
      } else {
        succeeded++;
        consumer.accept(new ItemOutcome.Succeeded<I, R>(item.index(), item.value(), done.result()));
      }
    }
    reportProgress();
  }

  private void fail(Item<I> item, Exception exception) {
    failed++;
    consumer.accept(new ItemOutcome.Failed<I, R>(item.index(), item.value(), exception));
  }

  private void reportProgress() {
    Consumer<? super Batch.Progress> listener = spec.listener();
    if (listener != null) {
      try {
        listener.accept(progress());
      } catch (RuntimeException e) {
        engine.errors().failed("progress listener", e);
      }
    }
  }

  private Batch.Progress progress() {
    return new Batch.Progress(
        succeeded,
        failed,
        running,
        putBacks,
        total,
        Duration.ofNanos(engine.time().nanoTime() - started));
  }
}
