/** Meters and observations for a bulkhead. */
package dev.llmbulkhead.micrometer;
