package dev.llmbulkhead.clients;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;

/** One call's reply as its caller sees it, and the caller's ways to give up. */
final class Answer {
  final CompletableFuture<String> text = new CompletableFuture<>();

  /** Completes when the client's method has given its thread back. */
  final CompletableFuture<Boolean> returned = new CompletableFuture<>();

  private final CompletableFuture<Runnable> canceller = new CompletableFuture<>();
  private final List<String> pieces = new CopyOnWriteArrayList<>();
  private volatile int wanted = Integer.MAX_VALUE;

  /** Takes a piece of text, and returns whether the caller wants more. */
  boolean piece(String piece) {
    if (piece != null && !piece.isEmpty()) {
      pieces.add(piece);
    }
    return pieces.size() < wanted;
  }

  void end(Throwable failure) {
    if (failure == null) {
      text.complete(String.join("", pieces));
    } else {
      text.completeExceptionally(failure);
    }
  }

  void whole(String all, Throwable failure) {
    piece(all);
    end(failure);
  }

  /** Says how this client's user cancels a call that has no reply yet. */
  void cancelWith(Runnable action) {
    canceller.complete(action);
  }

  void cancel() {
    canceller.join().run();
  }

  int pieces() {
    return pieces.size();
  }

  void stopAfter(int count) {
    wanted = count;
  }

  String get() throws InterruptedException, ExecutionException, TimeoutException {
    return text.get(30, SECONDS);
  }

  Throwable failure() throws InterruptedException, ExecutionException, TimeoutException {
    Throwable failure = text.handle((_, thrown) -> thrown).get(30, SECONDS);
    if (failure == null) {
      throw new AssertionError("The call did not fail, but gave " + text.join());
    }
    return failure;
  }
}
