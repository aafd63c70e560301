package dev.llmbulkhead.dedup;

import org.jspecify.annotations.Nullable;

/** What a follower gets from its leader. */
public sealed interface Landing {
  /** The leader's result, or the follower's own copy of it. */
  record Result(@Nullable Object value) implements Landing {}

  /** What the leader's callback threw, or what the copying did. */
  record Failure(Throwable thrown) implements Landing {}

  /** The outcomes that carry nothing. */
  enum Signal implements Landing {
    /** The result can be consumed only once. */
    UNSHAREABLE,
    /** The leader was refused or interrupted, which says nothing about this call. */
    START_AGAIN,
    /** The leader returned a stage: the real outcome comes through {@link Follower#later}. */
    LATER
  }
}
