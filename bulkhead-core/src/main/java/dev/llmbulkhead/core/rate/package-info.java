/**
 * Amounts that calls spend and time brings back. This is plain arithmetic that anyone can own: it
 * knows nothing of threads or providers. Times are nanoseconds since any origin, and never go back.
 */
package dev.llmbulkhead.core.rate;
