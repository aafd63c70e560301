/** The system's time source, and wake-ups on any time source. */
package dev.llmbulkhead.core.time;
