package dev.llmbulkhead.service;

import dev.llmbulkhead.http.Caller;
import java.util.Set;

/** Stands for your own records of who has which plan. */
final class Accounts {
  private static final Set<String> PAYING = Set.of("acme", "globex");

  private Accounts() {}

  /** A plan is an admission class. */
  static Caller callerOf(String tenant) {
    return Caller.ofTenant(tenant).withClass(PAYING.contains(tenant) ? "pro" : "free");
  }
}
