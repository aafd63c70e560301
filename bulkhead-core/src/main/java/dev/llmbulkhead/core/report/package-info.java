/** What a bulkhead tells its operator: the log, and its state in words. */
package dev.llmbulkhead.core.report;
