/** Many items through one bulkhead, each on a thread of its own, as fast as its limits allow. */
package dev.llmbulkhead.core.batch;
