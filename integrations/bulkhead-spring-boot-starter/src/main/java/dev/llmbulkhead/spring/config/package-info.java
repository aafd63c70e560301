/** The properties, and the bulkheads that are made from them. */
package dev.llmbulkhead.spring.config;
