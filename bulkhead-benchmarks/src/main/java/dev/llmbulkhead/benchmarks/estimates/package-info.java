/** What it costs to estimate a request's tokens. */
package dev.llmbulkhead.benchmarks.estimates;
