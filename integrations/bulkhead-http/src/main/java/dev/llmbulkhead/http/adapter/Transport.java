package dev.llmbulkhead.http.adapter;

import java.util.concurrent.CompletableFuture;

/**
 * One request in its client's own terms: all that an adapter has to supply. Whatever it sends has
 * no reserved headers.
 *
 * @param <R> the client's reply
 * @param <S> a reply that has been read whole, and that many threads may share
 * @param <E> the client's checked exception
 */
public interface Transport<R, S, E extends Exception> {
  /** Returns the request's head, with its reserved headers. */
  RequestHead head();

  /** Reads the request's body, leaving the request fit to be sent. */
  Payload readBody() throws E;

  /** Does the same, without waiting for a body that arrives slowly. */
  default CompletableFuture<Payload> readBodyAsync() throws E {
    return CompletableFuture.completedFuture(readBody());
  }

  /** Sends the request, and leaves the reply alone. */
  R pass() throws E;

  /** Does the same as {@link #pass} without blocking. */
  CompletableFuture<R> passAsync();

  /** Sends the request, and shows the reply to {@code attempt} as the caller reads it. */
  R send(Attempt attempt) throws E;

  /** Does the same as {@link #send} without blocking. */
  CompletableFuture<R> sendAsync(Attempt attempt);

  /** Sends the request, and reads the whole reply past {@code attempt}. */
  S fetch(Attempt attempt) throws E;

  /** Returns a reply of this request's own, made of one that an identical request fetched. */
  R replay(S fetched) throws E;

  /** Cuts off a request that is under way, if its future can do that. */
  default void abort(CompletableFuture<R> inFlight) {
    inFlight.cancel(true);
  }

  /** Returns whether a blocking call has to keep asking {@link #isCancelled} while it waits. */
  default boolean mustPoll() {
    return false;
  }

  /** Returns whether the client has cancelled the request. */
  default boolean isCancelled() {
    return false;
  }
}
