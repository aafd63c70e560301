/** Forking: on {@code StructuredTaskScope} where the JVM has it, else on plain virtual threads. */
package dev.llmbulkhead.core.scope;
