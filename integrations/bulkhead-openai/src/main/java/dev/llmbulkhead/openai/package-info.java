/** The adapter for openai-java. */
package dev.llmbulkhead.openai;
