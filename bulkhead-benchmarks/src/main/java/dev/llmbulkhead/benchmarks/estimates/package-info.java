/** How close estimates of tokens come. */
package dev.llmbulkhead.benchmarks.estimates;
