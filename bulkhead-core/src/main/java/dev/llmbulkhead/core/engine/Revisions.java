package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.limits.Limits;

/** Puts new limits in force: here alone, or through a store whose copy all replicas adopt. */
public interface Revisions {
  /**
   * Offers limits that have been checked against {@code current}.
   *
   * @param orLater whether they may take force here alone, while the store cannot be reached
   * @return false if other limits came first
   */
  boolean propose(Limits current, Limits next, boolean orLater);
}
