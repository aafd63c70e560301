package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import org.jspecify.annotations.Nullable;

/** What the quota needs to know of a call. */
public interface Billable {
  Reservation reserved();

  /** Returns whether the reserved output is only the bulkhead's default, and not in the request. */
  boolean hasDefaultCap();

  String model();

  /** Returns whether a running call is blocked until this one has run. */
  boolean isNested();

  /** Returns the tenant, or null if the call named none. */
  @Nullable String tenantName();

  Leeway leeway();

  /** Returns where the call goes, or null if it names no upstream. */
  @Nullable Upstream upstream();
}
