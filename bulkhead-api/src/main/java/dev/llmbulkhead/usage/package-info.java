/**
 * What tenants use over time, and what it costs. {@link dev.llmbulkhead.usage.Prices} turns tokens
 * into money.
 */
package dev.llmbulkhead.usage;
