package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.http.Caller;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The future of a reply, which notices when its caller gives up.
 *
 * <p>To complete a future from outside, as {@code cancel} and {@code orTimeout} do, is to give it
 * up. The call is given up with this future, or with the last of those that are derived from it,
 * unless a thread still waits for it.
 *
 * @param <T> the result
 */
public final class ReplyFuture<T extends @Nullable Object> extends CompletableFuture<T> {
  private final Interest interest;

  private ReplyFuture(Interest interest) {
    this.interest = interest;
  }

  /**
   * Returns a future that ends as {@code reply} does, and runs {@code hangUp} if given up. The
   * stages that it sets off run as {@code caller}, unless they have an executor of their own.
   */
  public static <T> CompletableFuture<T> following(
      CompletableFuture<T> reply, Caller caller, Runnable hangUp) {
    var future = new ReplyFuture<T>(new Interest(null, new Request(caller, hangUp, false)));
    var unused = reply.whenComplete(future::settle);
    return future;
  }

  /** Returns a future that the cancel of any derived one gives up, as with the JDK's client. */
  static <T> ReplyFuture<T> cancelledByAnyDependent(Caller caller, Runnable hangUp) {
    return new ReplyFuture<>(new Interest(null, new Request(caller, hangUp, true)));
  }

  /** Completes this with the call's own outcome. */
  void settle(T value, @Nullable Throwable failure) {
    interest.request.caller.run(
        () -> {
          if (failure == null) {
            super.complete(value);
          } else {
            super.completeExceptionally(failure);
          }
        });
  }

  @Override
  public Executor defaultExecutor() {
    return interest.request.caller.executor(super.defaultExecutor());
  }

  /** A tool loop chains its rounds so, and giving it up must reach the round that is under way. */
  @Override
  public <U extends @Nullable Object> CompletableFuture<U> thenCompose(
      Function<? super T, ? extends CompletionStage<U>> next) {
    var later = new CompletableFuture<Interest>();
    CompletableFuture<U> composed =
        super.thenCompose(
            value -> {
              CompletionStage<U> stage = next.apply(value);
              if (stage instanceof ReplyFuture<U> round) {
                round.interest.waiters.incrementAndGet();
                later.complete(round.interest);
              }
              return stage;
            });
    ((ReplyFuture<U>) composed).interest.laterSource = later;
    return composed;
  }

  @Override
  public <U extends @Nullable Object> CompletableFuture<U> newIncompleteFuture() {
    interest.waiters.incrementAndGet();
    return new ReplyFuture<>(new Interest(interest, interest.request));
  }

  @Override
  public boolean complete(T value) {
    return givenUpIf(super.complete(value));
  }

  @Override
  public boolean completeExceptionally(Throwable failure) {
    return givenUpIf(super.completeExceptionally(failure));
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    boolean wasOpen = !isDone();
    boolean cancelled = super.cancel(mayInterruptIfRunning);
    if (givenUpIf(wasOpen && cancelled) && interest.request.anyCancelCounts) {
      interest.request.hangUp.run();
    }
    return cancelled;
  }

  @Override
  public CompletableFuture<T> orTimeout(long timeout, TimeUnit unit) {
    return after(timeout, unit, () -> completeExceptionally(new TimeoutException()));
  }

  @Override
  public CompletableFuture<T> completeOnTimeout(T value, long timeout, TimeUnit unit) {
    return after(timeout, unit, () -> complete(value));
  }

  @Override
  public T get() throws InterruptedException, ExecutionException {
    interest.waiters.incrementAndGet();
    try {
      return super.get();
    } finally {
      interest.waiters.decrementAndGet();
    }
  }

  @Override
  public T get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    interest.waiters.incrementAndGet();
    try {
      return super.get(timeout, unit);
    } finally {
      interest.waiters.decrementAndGet();
    }
  }

  @Override
  public T join() {
    interest.waiters.incrementAndGet();
    return super.join();
  }

  /** The JDK's own timer derives a future, which would pass for a waiter; allOf derives none. */
  private CompletableFuture<T> after(long timeout, TimeUnit unit, Runnable expire) {
    var timer = new CompletableFuture<Boolean>().completeOnTimeout(true, timeout, unit);
    var unusedExpiry = timer.thenRun(expire);
    var unusedStop = allOf(this).whenComplete((result, failure) -> timer.cancel(false));
    return this;
  }

  private boolean givenUpIf(boolean completedFromOutside) {
    if (completedFromOutside) {
      interest.end();
    }
    return completedFromOutside;
  }

  private record Request(Caller caller, Runnable hangUp, boolean anyCancelCounts) {}

  /** It stands apart from its future, so that a derived one does not keep the reply reachable. */
  private static final class Interest {
    final @Nullable Interest source;
    final Request request;
    final AtomicInteger waiters = new AtomicInteger();
    volatile @Nullable CompletableFuture<Interest> laterSource;

    Interest(@Nullable Interest source, Request request) {
      this.source = source;
      this.request = request;
    }

    void end() {
      if (source == null) {
        request.hangUp.run();
      } else {
        source.loseWaiter();
      }
      CompletableFuture<Interest> later = laterSource;
      if (later != null) {
        var unused = later.thenAccept(Interest::loseWaiter);
      }
    }

    private void loseWaiter() {
      if (waiters.decrementAndGet() == 0) {
        end();
      }
    }
  }
}
