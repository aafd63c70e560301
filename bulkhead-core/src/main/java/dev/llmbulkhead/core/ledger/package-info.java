/**
 * The limits and what is held against them. This is plain arithmetic: it knows nothing of threads,
 * and its caller holds the bulkhead's lock. Each limit is written once, in {@link
 * dev.llmbulkhead.core.ledger.Ledger#check}.
 */
package dev.llmbulkhead.core.ledger;
