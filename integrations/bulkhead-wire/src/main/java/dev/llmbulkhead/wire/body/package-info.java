/** The layers around a reply's JSON: compression and the framing of events. */
package dev.llmbulkhead.wire.body;
