/**
 * Forking, on {@code StructuredTaskScope}. That is a preview API, so the classes that use it are
 * here alone and load on first use. Everything else runs without {@code --enable-preview}.
 */
package dev.llmbulkhead.core.scope;
