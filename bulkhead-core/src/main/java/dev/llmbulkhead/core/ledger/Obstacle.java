package dev.llmbulkhead.core.ledger;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection.Limit;

/** What keeps a call from starting, in the order that the ledger checks. */
public enum Obstacle {
  TOKENS(Limit.BUDGET),
  CLASS_TOKENS(Limit.CLASS_TOKENS),
  CLASS_SLOTS(Limit.CLASS_SLOTS),
  TENANT_TOKENS(Limit.TENANT_TOKENS),
  TENANT_SLOTS(Limit.TENANT_SLOTS),
  PROTECTED_SLOTS(Limit.FLOOR_SLOTS),
  PROTECTED_TOKENS(Limit.FLOOR_TOKENS),

  /** A configured rate. */
  QUOTA(Limit.QUOTA),

  /**
   * What the replies of the call's upstream have taught, or all that holds it at its deployments.
   */
  UPSTREAM(Limit.PROVIDER_PAUSE),

  SLOTS(Limit.SLOTS),

  /** No deployment may ever take it. */
  NO_ROUTE(Limit.DEPLOYMENT_OUTAGE);

  /** What it stands for, unless {@link Providers#limitOf} knows better. */
  final Limit limit;

  Obstacle(Limit limit) {
    this.limit = limit;
  }

  public RejectReason reason() {
    return this == NO_ROUTE ? RejectReason.NO_DEPLOYMENT : limit.reason();
  }

  public Constraint constraint() {
    return limit.constraint();
  }
}
