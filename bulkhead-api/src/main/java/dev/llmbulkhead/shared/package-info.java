/**
 * One set of limits for all the replicas of a service.
 *
 * <p>Applications need only a {@link dev.llmbulkhead.shared.SharedLimits}, such as that of the
 * {@code bulkhead-redis} artifact, and {@link dev.llmbulkhead.shared.SharedStats}. The other types
 * are for whoever writes a {@link dev.llmbulkhead.shared.Gate} to another store.
 */
package dev.llmbulkhead.shared;
