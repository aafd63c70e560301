/** A usage store that decides in memory and writes to a database behind the calls. */
package dev.llmbulkhead.jdbc;
