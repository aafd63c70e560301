/** What a reply's status, headers and error say about the provider's limits. */
package dev.llmbulkhead.wire.feedback;
