package dev.llmbulkhead.core.engine;

/**
 * Where a call is in its life. It only moves on, but for a call that is denied and has to ask
 * again.
 */
enum Phase {
  ARRIVING,
  QUEUED,
  /** It waits for an allowance, apart from the queue. */
  PARKED,

  /** It is booked here, but not counted or announced until its grant is confirmed. */
  CONFIRMING,

  RUNNING,

  /** Its caller is done with it, but an attempt or a stage is still using its capacity. */
  ENDING,

  ENDED,
  REFUSED
}
