/**
 * Who waits, and who goes next. Like the ledger, which it asks whether a call fits, this knows
 * nothing of threads, and its caller holds the bulkhead's lock.
 */
package dev.llmbulkhead.core.queue;
