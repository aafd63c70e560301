/**
 * The provider's limits over time: a {@link dev.llmbulkhead.quota.Quota} states them, and {@link
 * dev.llmbulkhead.quota.Feedback} corrects or teaches them.
 */
package dev.llmbulkhead.quota;
