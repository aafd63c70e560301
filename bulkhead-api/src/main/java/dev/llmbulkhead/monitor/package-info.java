/** What a bulkhead tells about itself: events as they happen, and statistics on demand. */
package dev.llmbulkhead.monitor;
