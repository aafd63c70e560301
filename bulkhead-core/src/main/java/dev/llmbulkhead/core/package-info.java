/** Wires the engine and the features on top of it into the API's bulkhead. */
package dev.llmbulkhead.core;
