/** Clients at three times a provider's quota, judged by the simulator. */
package dev.llmbulkhead.benchmarks.quota;
