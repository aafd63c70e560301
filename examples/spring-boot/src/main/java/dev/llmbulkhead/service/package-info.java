/** A service that answers tenants' questions. Its limits are all in {@code application.yml}. */
@org.jspecify.annotations.NullMarked
package dev.llmbulkhead.service;
