/** The cost of admitting and refusing, beside other limiters. */
package dev.llmbulkhead.benchmarks.admission;
