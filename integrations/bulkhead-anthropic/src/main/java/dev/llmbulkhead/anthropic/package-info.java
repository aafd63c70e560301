/** The adapter for anthropic-java. */
package dev.llmbulkhead.anthropic;
