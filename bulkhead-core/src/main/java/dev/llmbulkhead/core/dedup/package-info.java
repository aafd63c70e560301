/** One run for identical calls. The keys and flights are in a module of their own. */
package dev.llmbulkhead.core.dedup;
