package dev.llmbulkhead.core.ledger;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;

/** The limit that keeps a call from starting, in the order that the ledger checks them. */
public enum Obstacle {
  TOKENS(RejectReason.BUDGET_LIMIT, Constraint.GLOBAL),
  CLASS_TOKENS(RejectReason.BUDGET_LIMIT, Constraint.ADMISSION_CLASS),
  CLASS_SLOTS(RejectReason.CONCURRENCY_LIMIT, Constraint.ADMISSION_CLASS),
  TENANT_TOKENS(RejectReason.BUDGET_LIMIT, Constraint.TENANT),
  TENANT_SLOTS(RejectReason.CONCURRENCY_LIMIT, Constraint.TENANT),
  PROTECTED_SLOTS(RejectReason.CONCURRENCY_LIMIT, Constraint.ADMISSION_CLASS_PROTECTION),
  PROTECTED_TOKENS(RejectReason.BUDGET_LIMIT, Constraint.ADMISSION_CLASS_PROTECTION),

  /** A configured rate. */
  QUOTA(RejectReason.RATE_LIMIT, Constraint.GLOBAL),

  /**
   * What the replies of the call's upstream have taught, or all that holds it at its deployments.
   */
  UPSTREAM(RejectReason.RATE_LIMIT, Constraint.GLOBAL),

  SLOTS(RejectReason.CONCURRENCY_LIMIT, Constraint.GLOBAL),
  /** No deployment may ever take it. */
  NO_ROUTE(RejectReason.NO_DEPLOYMENT, Constraint.DEPLOYMENT);

  private final RejectReason reason;
  private final Constraint constraint;

  Obstacle(RejectReason reason, Constraint constraint) {
    this.reason = reason;
    this.constraint = constraint;
  }

  public RejectReason reason() {
    return reason;
  }

  public Constraint constraint() {
    return constraint;
  }
}
