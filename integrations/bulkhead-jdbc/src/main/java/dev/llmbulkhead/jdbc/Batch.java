package dev.llmbulkhead.jdbc;

import dev.llmbulkhead.usage.Account;
import java.util.Map;

/**
 * One transaction's work. It never changes, and is sent until it is known to have been committed.
 *
 * @param number rises with each batch of a store
 * @param takenAt the {@link System#nanoTime} before which all changes to its accounts are in it
 * @param accounts those to read, each with what to write first, if anything
 * @param prunes whether to delete some accounts that have lapsed, too
 */
record Batch(long number, long takenAt, Map<Account, Changes> accounts, boolean prunes) {
  /**
   * What the database said.
   *
   * @param sheets of all the batch's accounts, with its changes
   * @param moreToPrune whether lapsed accounts may be left
   */
  record Reply(Map<Account, Sheet> sheets, boolean moreToPrune) {}
}
