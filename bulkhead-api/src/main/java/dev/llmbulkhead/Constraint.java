package dev.llmbulkhead;

/** Whose limit refused a call; the {@link RejectReason} says which kind of limit. */
public enum Constraint {
  /** A limit of the whole bulkhead. */
  GLOBAL,
  /** The ceiling or allowance of the call's own class. */
  ADMISSION_CLASS,
  /** The floors of the classes: what is free is kept for them. */
  ADMISSION_CLASS_PROTECTION,
  /** A cap or allowance of the call's tenant. */
  TENANT,
  /** A limit that is shared with other replicas. */
  SHARED,
  /** The shared limits cannot be reached, and this replica may take no more on its own. */
  SHARED_OUTAGE,
  /**
   * The call was made from the callback of another, and what it lacks is held by calls that cannot
   * end before it has run.
   */
  NESTING,
  /** The usage store cannot be reached, so nobody knows whether an allowance has room. */
  USAGE_OUTAGE,
  /** The slots, quota or health of each deployment that the call may use. */
  DEPLOYMENT
}
