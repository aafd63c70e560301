/** The work that grows with a request's size: keying it, and reading it off the wire. */
package dev.llmbulkhead.benchmarks.requests;
