package dev.llmbulkhead.core.ledger;

/** What one tenant holds in one class. It exists only while the tenant has a call running. */
final class TenantAccount {
  int calls;
  int slots;
  long tokens;
}
