/**
 * Requests, replies and rate-limit headers as providers write them. Start at {@link
 * dev.llmbulkhead.wire.Endpoint}.
 */
package dev.llmbulkhead.wire;
