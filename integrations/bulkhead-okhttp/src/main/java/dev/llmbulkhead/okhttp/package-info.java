/** The adapter for OkHttp. */
package dev.llmbulkhead.okhttp;
