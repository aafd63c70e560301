package dev.llmbulkhead.monitor;

/** Why a borrowed slot came back before its call ended. */
public enum AbandonCause {
  /** The call gave it back. */
  MANUAL,
  /** Its deadline passed. */
  DEADLINE
}
