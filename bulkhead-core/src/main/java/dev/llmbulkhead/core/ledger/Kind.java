package dev.llmbulkhead.core.ledger;

/** What a call asks of the bulkhead. */
public enum Kind {
  /** A slot, tokens and quota. */
  CALL,

  /** The same for one item of a batch, which waits for every limit, outside the queue's size. */
  ITEM,

  /** Quota alone, for a retry or a round of a tool loop that uses another call's slot. */
  ATTEMPT,

  /** Nothing: observe mode lets it run though it was refused. */
  BYPASSED;

  /** Returns whether such a call takes a slot and tokens. */
  public boolean holdsCapacity() {
    return this == CALL || this == ITEM;
  }
}
