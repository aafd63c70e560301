/** The settings, the caller and the refusals of calls through an adapted client. */
package dev.llmbulkhead.http;
