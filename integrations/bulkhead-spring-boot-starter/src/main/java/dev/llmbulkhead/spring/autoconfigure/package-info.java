/** Decides which parts an application gets. */
package dev.llmbulkhead.spring.autoconfigure;
