package dev.llmbulkhead.http.adapter;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * One request in its client's own terms: all that an adapter has to supply. Whatever it sends must
 * have no {@linkplain RequestHead#reservedNames reserved headers}. Methods that are added later
 * will have defaults.
 *
 * @param <R> the client's reply
 * @param <S> a reply that has been read whole, and that many threads may share
 * @param <E> the client's checked exception
 */
public interface Transport<R, S, E extends Exception> {
  /** Returns the request's head, with its reserved headers. */
  RequestHead head();

  /**
   * Writes the request's body to {@code into}, leaving the request fit to be sent. It is called at
   * most once, and only for a request that runs a model.
   */
  void readBody(Payload into) throws E;

  /** Does the same, without waiting for a body that arrives slowly. A cancel should stop it. */
  default CompletableFuture<?> readBodyAsync(Payload into) throws E {
    readBody(into);
    return CompletableFuture.completedFuture(into);
  }

  /** Sends the request, and leaves the reply alone. */
  R pass() throws E;

  /** Does the same as {@link #pass} without blocking. A client that only blocks needs none. */
  default CompletableFuture<R> passAsync() {
    throw new UnsupportedOperationException("This client has no way but to block");
  }

  /** Sends the request, and shows the reply to {@code attempt} as the caller reads it. */
  R send(Attempt attempt) throws E;

  /** Does the same as {@link #send} without blocking. */
  CompletableFuture<R> sendAsync(Attempt attempt);

  /** Says whether {@link #retarget} works. If not, the request goes only to its own address. */
  default boolean canRetarget() {
    return false;
  }

  /**
   * Makes the next send go to {@code destination}, starting each time from the request as the
   * caller made it. Nothing beneath may add the client's credentials to a foreign one.
   */
  default void retarget(Destination destination) {
    throw new UnsupportedOperationException("This client sends only to its own address");
  }

  /**
   * Does the same as {@link #send}, but returns once the attempt no longer {@linkplain
   * Attempt#holdsBack holds the reply back}, and keeps what it has read until then from the caller.
   * Only a transport that can be retargeted needs it.
   */
  default HeldReply<R, E> hold(Attempt attempt) throws E {
    throw new UnsupportedOperationException("This client cannot hold a reply back");
  }

  /** Does the same as {@link #hold} without blocking. */
  default CompletableFuture<HeldReply<R, E>> holdAsync(Attempt attempt) {
    throw new UnsupportedOperationException("This client cannot hold a reply back");
  }

  /** Sends the request for identical ones too, and reads the whole reply past {@code attempt}. */
  S fetch(Attempt attempt) throws E;

  /** Returns a reply of this request's own, made of one that an identical request fetched. */
  R replay(S fetched) throws E;

  /** Returns what cut a reply's body short, if {@link #fetch} keeps that instead of throwing it. */
  default Optional<IOException> failureOf(S fetched) {
    return Optional.empty();
  }

  /**
   * Returns how long the client gives this request, if it has a bound and shows it. A wait for an
   * identical request's reply lasts no longer.
   */
  default Optional<Duration> timeout() {
    return Optional.empty();
  }

  /**
   * Returns what must be equal, besides their heads and bodies, for two requests of one client to
   * share a reply. It stands for settings that cannot be read, such as a timeout or a credential.
   */
  default String unseenSettings() {
    return "";
  }

  /**
   * Returns what the client throws when its {@link #timeout} has passed: an {@code E}, or
   * unchecked.
   */
  default Exception timedOut() {
    return new UncheckedIOException(new SocketTimeoutException("timeout"));
  }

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
