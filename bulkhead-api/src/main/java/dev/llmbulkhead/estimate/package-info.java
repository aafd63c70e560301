/**
 * Estimates a request's input tokens before it is sent. Start at {@link
 * dev.llmbulkhead.estimate.TokenEstimator}.
 */
package dev.llmbulkhead.estimate;
