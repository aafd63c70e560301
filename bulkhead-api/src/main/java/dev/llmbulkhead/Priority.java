package dev.llmbulkhead;

/** How urgent a call is. */
public enum Priority {
  /** The default. */
  NORMAL,
  /** May use the high-priority reserve, and in a fair queue goes first within its class. */
  HIGH
}
