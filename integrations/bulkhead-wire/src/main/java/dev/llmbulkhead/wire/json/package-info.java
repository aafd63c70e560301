/** JSON on Jackson: bounded trees for requests, and chosen parts of replies as they arrive. */
package dev.llmbulkhead.wire.json;
