package dev.llmbulkhead.core.upstream.learn;

/** How much longer a call can be put off, which decides whether a guess may hold it. */
public enum Leeway {
  /** It can wait, so every guess holds it. */
  WAITS,

  /** It would wait, but the queue is full. */
  QUEUE_FULL,

  /** It would wait, but its timeout has passed. */
  OUT_OF_TIME,

  /** It is refused unless it starts now. */
  NONE
}
