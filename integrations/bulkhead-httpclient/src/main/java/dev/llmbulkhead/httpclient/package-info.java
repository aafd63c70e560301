/** The adapter for the JDK's HTTP client. */
package dev.llmbulkhead.httpclient;
