/** Attaches to Spring AI's models. */
package dev.llmbulkhead.spring.ai;
