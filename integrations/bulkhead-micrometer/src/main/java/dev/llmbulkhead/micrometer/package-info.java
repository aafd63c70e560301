/** Meters for a bulkhead. */
package dev.llmbulkhead.micrometer;
