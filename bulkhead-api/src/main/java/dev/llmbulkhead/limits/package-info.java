/** The limits of a bulkhead, which can be replaced while it runs. */
package dev.llmbulkhead.limits;
