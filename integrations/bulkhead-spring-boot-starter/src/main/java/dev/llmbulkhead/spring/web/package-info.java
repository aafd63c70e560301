/** Turns refusals into replies. */
package dev.llmbulkhead.spring.web;
