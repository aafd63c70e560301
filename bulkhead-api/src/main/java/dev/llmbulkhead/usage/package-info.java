/**
 * What tenants use over time, and what it costs. {@link dev.llmbulkhead.usage.Allowances} limit it,
 * {@link dev.llmbulkhead.usage.Prices} turn tokens into money, a {@link
 * dev.llmbulkhead.usage.UsageStore} keeps the counts, and {@link dev.llmbulkhead.usage.Usage} reads
 * them.
 */
package dev.llmbulkhead.usage;
