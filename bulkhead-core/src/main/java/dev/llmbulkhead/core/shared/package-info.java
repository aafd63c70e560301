/** Limits that all replicas share, through the {@link dev.llmbulkhead.shared.Gate} of a store. */
package dev.llmbulkhead.core.shared;
