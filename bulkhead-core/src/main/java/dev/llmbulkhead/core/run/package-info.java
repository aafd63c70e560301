/** The ways to hold a call's capacity: around a callback, a stage or a stream, or as a permit. */
package dev.llmbulkhead.core.run;
