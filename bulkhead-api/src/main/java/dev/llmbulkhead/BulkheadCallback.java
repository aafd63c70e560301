package dev.llmbulkhead;

import org.jspecify.annotations.Nullable;

/**
 * The work that a bulkhead guards.
 *
 * @param <T> the result
 * @param <E> the checked exception that the work may throw, which reaches the caller unwrapped
 */
@FunctionalInterface
public interface BulkheadCallback<T extends @Nullable Object, E extends Exception> {
  /** Does the work. {@code call} describes the admission and takes usage reports. */
  T run(Call call) throws E;
}
