/** Where each provider's API keeps its prompt, its usage and its end of stream. */
package dev.llmbulkhead.wire.dialect;
