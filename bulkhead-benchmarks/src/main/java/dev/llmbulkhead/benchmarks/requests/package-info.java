/** The time that an adapter adds to a call. */
package dev.llmbulkhead.benchmarks.requests;
