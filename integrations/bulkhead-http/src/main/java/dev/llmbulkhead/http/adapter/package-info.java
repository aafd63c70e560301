/**
 * What it takes to write an adapter for one more client.
 *
 * <p>Make one {@link dev.llmbulkhead.http.adapter.RequestAdmitter} for each client, and hook in
 * beneath the client's retries. Describe each request as a {@link
 * dev.llmbulkhead.http.adapter.Transport}, and hand it to the admitter. Where a reply's body is an
 * {@code InputStream}, extend {@link dev.llmbulkhead.http.adapter.StreamTransport}, which does the
 * rest. Where it is pushed, show it to the {@link dev.llmbulkhead.http.adapter.Attempt} yourself.
 */
package dev.llmbulkhead.http.adapter;
