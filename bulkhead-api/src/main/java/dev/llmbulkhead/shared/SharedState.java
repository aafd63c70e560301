package dev.llmbulkhead.shared;

/** How a replica stands with the store of its shared limits. */
public enum SharedState {
  /** It has not reached the store yet, so it does not know how many replicas there are. */
  NEVER_CONNECTED,
  /** The store decides. */
  CONNECTED,
  /** The store is down or silent, and the replica decides alone until it is back. */
  DISCONNECTED,
  /** The bulkhead is closed and idle, and has left the store. */
  CLOSED
}
