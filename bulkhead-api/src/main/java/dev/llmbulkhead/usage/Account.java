package dev.llmbulkhead.usage;

import java.util.Objects;

/**
 * Whose use is counted.
 *
 * @param kind a tenant, a class or a whole bulkhead
 * @param name any text, compared exactly
 */
public record Account(Kind kind, String name) {
  /** The kinds of account. */
  public enum Kind {
    /** One tenant. Calls with no tenant count as the tenant "". */
    TENANT,
    /** All calls of one admission class. */
    CLASS,
    /** All calls of the bulkheads that have one usage name. */
    BULKHEAD
  }

  /** Checks for nulls. */
  public Account {
    Objects.requireNonNull(kind, "kind");
    Objects.requireNonNull(name, "name");
  }

  /** Returns a tenant's account. */
  public static Account tenant(String name) {
    return new Account(Kind.TENANT, name);
  }

  /** Returns the account of an admission class as a whole. */
  public static Account admissionClass(String name) {
    return new Account(Kind.CLASS, name);
  }

  /** Returns the account of a whole bulkhead, by its usage name, which is by default its name. */
  public static Account bulkhead(String usageName) {
    return new Account(Kind.BULKHEAD, usageName);
  }
}
