package dev.llmbulkhead.http.adapter;

/**
 * A reply of which the caller has seen nothing, so that another deployment's can take its place.
 * One that is not wanted is cut off by its attempt's {@link Attempt#onCancel onCancel}.
 *
 * @param <R> the client's reply
 * @param <E> the client's checked exception
 */
@FunctionalInterface
public interface HeldReply<R, E extends Exception> {
  /** Gives the caller the reply from its first byte. It may block if any was held back. */
  R deliver() throws E;
}
