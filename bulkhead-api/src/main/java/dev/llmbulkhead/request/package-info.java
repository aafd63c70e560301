/**
 * Describes a call to a model, for estimates and deduplication. Start at {@link
 * dev.llmbulkhead.request.LlmRequest#builder()}.
 *
 * <p>Every type here is immutable, and no {@code toString} shows prompt text.
 */
package dev.llmbulkhead.request;
