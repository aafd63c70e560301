/** The bulkhead and what a call through it needs. Start at {@link dev.llmbulkhead.LlmBulkhead}. */
package dev.llmbulkhead;
