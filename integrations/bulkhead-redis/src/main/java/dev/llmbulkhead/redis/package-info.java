/** Shares a bulkhead's limits between replicas, through a Lettuce client. */
package dev.llmbulkhead.redis;
