/** How a budget is shared between tenants, on real threads and real time. */
package dev.llmbulkhead.benchmarks.fairness;
