/** A manual clock for a real bulkhead, and ready-made refusals and permits for a mocked one. */
package dev.llmbulkhead.test;
