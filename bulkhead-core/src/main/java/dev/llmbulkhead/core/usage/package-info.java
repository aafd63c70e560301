/** What tenants, classes and the bulkhead may use over time, and the store that is in memory. */
package dev.llmbulkhead.core.usage;
