package dev.llmbulkhead.test;

import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Rejection.Fit;
import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Refusals for testing an error handler, or for a mocked bulkhead to give. Each has the fields that
 * a real one of its kind has, with made-up figures, from a bulkhead named {@code test}.
 *
 * {@snippet :
 * var refused = new BulkheadRejectedException(Rejections.by(Rejection.Limit.TENANT_SPEND));
 * }
 */
public final class Rejections {
  private static final String NAME = "test";
  private static final int SLOTS = 10;
  private static final long TOKENS = 10_000;
  private static final long NEEDED = 1_000;

  private Rejections() {}

  /** Returns a refusal at once by {@code limit}, which gives no time to retry after. */
  public static Rejection by(Limit limit) {
    return refusal(limit.reason(), limit, Fit.POSSIBLE, null);
  }

  /** Returns a refusal at once by {@code limit}, which says when to retry. */
  public static Rejection by(Limit limit, Duration retryAfter) {
    if (!retryAfter.isPositive()) {
      throw new IllegalArgumentException(
          "retryAfter is " + retryAfter + ", but must be above zero");
    }
    return refusal(limit.reason(), limit, Fit.POSSIBLE, retryAfter);
  }

  /** Returns the refusal of a call that waited for {@code limit} until its timeout. */
  public static Rejection timeout(Limit limit) {
    return refusal(
        RejectReason.TIMEOUT, Objects.requireNonNull(limit, "limit"), Fit.POSSIBLE, null);
  }

  /**
   * Returns the refusal of a call that is larger than the whole budget, and must not be retried.
   */
  public static Rejection neverFits() {
    return refusal(RejectReason.BUDGET_LIMIT, Limit.BUDGET, Fit.NEVER, null);
  }

  /** Returns a typical refusal for {@code reason}. */
  public static Rejection of(RejectReason reason) {
    Limit limit =
        switch (reason) {
          case CONCURRENCY_LIMIT, QUEUE_LIMIT, TIMEOUT, ABORTED -> Limit.SLOTS;
          case BUDGET_LIMIT -> Limit.BUDGET;
          case RATE_LIMIT -> Limit.QUOTA;
          case SPEND_LIMIT, NO_PRICE -> Limit.TENANT_SPEND;
          case SHUTDOWN, UNSHAREABLE_RESULT, NO_TENANT, NO_DEPLOYMENT -> null;
        };
    boolean never = reason == RejectReason.NO_PRICE || reason == RejectReason.NO_DEPLOYMENT;
    return refusal(reason, limit, never ? Fit.NEVER : Fit.POSSIBLE, null);
  }

  private static Rejection refusal(
      RejectReason reason, @Nullable Limit limit, Fit fit, @Nullable Duration retryAfter) {
    Optional<Limit> heldBy = Optional.ofNullable(limit);
    Optional<Constraint> whose =
        switch (reason) {
          case TIMEOUT, ABORTED -> Optional.empty();
          case QUEUE_LIMIT -> Optional.of(Constraint.GLOBAL);
          case NO_DEPLOYMENT -> Optional.of(Constraint.DEPLOYMENT);
          default -> heldBy.map(Limit::constraint);
        };
    Optional<Balance> balance = heldBy.flatMap(Rejections::balance);
    return new Snapshots.Rejection(
        NAME,
        NAME,
        reason,
        heldBy,
        whose,
        0,
        full(fit == Fit.NEVER ? 2 * TOKENS : NEEDED),
        fit,
        Optional.ofNullable(retryAfter),
        heldBy.flatMap(Rejections::shortfall),
        balance,
        balance.filter(spent -> reason != RejectReason.NO_PRICE).map(spent -> BigDecimal.ONE));
  }

  private static Capacity full(long needed) {
    ClassLimits caps =
        ClassLimits.none()
            .withSlotCeiling(SLOTS)
            .withTokenCeiling(TOKENS)
            .withTenantSlots(SLOTS)
            .withTenantTokens(TOKENS);
    return new Snapshots.Capacity(
        SLOTS,
        SLOTS,
        SLOTS,
        SLOTS,
        Optional.of(new Snapshots.Tokens(TOKENS, TOKENS, TOKENS, needed)),
        Optional.of(new Snapshots.Remainder(SLOTS, SLOTS, TOKENS, TOKENS)),
        Optional.of(new Snapshots.ClassUse(NAME, caps, SLOTS, TOKENS)));
  }

  private static Optional<Rejection.Shortfall> shortfall(Limit limit) {
    return switch (limit) {
      case QUOTA, LEARNED_QUOTA, DEPLOYMENT_QUOTA ->
          Optional.of(
              new Snapshots.Shortfall(
                  new Rate(Meter.TOKENS, TOKENS, Duration.ofMinutes(1), TOKENS), NEEDED));
      default -> Optional.empty();
    };
  }

  private static Optional<Balance> balance(Limit limit) {
    Account account =
        switch (limit) {
          case TENANT_QUOTA, TENANT_SPEND -> Account.tenant(NAME);
          case CLASS_QUOTA, CLASS_SPEND -> Account.admissionClass(NAME);
          case TOTAL_QUOTA, TOTAL_SPEND -> Account.bulkhead(NAME);
          default -> null;
        };
    if (account == null) {
      return Optional.empty();
    }
    Cycle month = Cycle.month(ZoneOffset.UTC);
    Allowance spent =
        limit.reason() == RejectReason.SPEND_LIMIT
            ? Allowance.of(Unit.MONEY, 25, month)
            : Allowance.of(Unit.TOKENS, TOKENS, month);
    Instant resetsAt = Instant.parse("2027-02-01T00:00:00Z");
    return Optional.of(
        new Snapshots.Balance(
            account, spent, BigDecimal.ZERO, spent.amount(), BigDecimal.ZERO, resetsAt));
  }
}
