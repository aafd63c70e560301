/** The adapters for Spring's {@code RestClient} and {@code WebClient}. */
package dev.llmbulkhead.springweb;
