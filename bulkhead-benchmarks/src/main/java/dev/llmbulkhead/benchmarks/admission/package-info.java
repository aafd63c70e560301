/** The cost of admitting, refusing and handing over, beside other bulkheads. */
package dev.llmbulkhead.benchmarks.admission;
