/** A batch job with a progress line. */
package dev.llmbulkhead.examples.batch;
