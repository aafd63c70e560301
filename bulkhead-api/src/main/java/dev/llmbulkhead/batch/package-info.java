/** Running many items through a bulkhead with one blocking call. */
package dev.llmbulkhead.batch;
