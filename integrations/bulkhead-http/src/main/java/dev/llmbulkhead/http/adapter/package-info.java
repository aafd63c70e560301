/**
 * The adapters' common machinery.
 *
 * <p>An adapter describes each request as a {@link dev.llmbulkhead.http.adapter.Transport} and
 * hands it to its client's {@link dev.llmbulkhead.http.adapter.Gate}. A {@code Passage} then takes
 * it through admission or deduplication, and an {@link dev.llmbulkhead.http.adapter.Attempt}
 * watches the reply and gives the capacity back.
 */
package dev.llmbulkhead.http.adapter;
