/** What an application's own code can use of the starter. */
package dev.llmbulkhead.spring;
