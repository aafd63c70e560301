package dev.llmbulkhead;

import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Balance;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Optional;

/** Why a call was refused, with the figures of that instant. It holds no prompt text. */
public sealed interface Rejection extends Admission permits Snapshots.Rejection {
  /** Returns the bulkhead's name. */
  String bulkhead();

  /** Returns the model that the call was for. */
  String model();

  /** Returns what was lacking. */
  RejectReason reason();

  /**
   * Returns the limit that held the call, and so the setting to look at. After {@code TIMEOUT},
   * {@code QUEUE_LIMIT} or {@code ABORTED} it is what the call was waiting for, or what the call
   * ahead of it was. It is empty if no limit had a part, as after {@code SHUTDOWN}.
   */
  Optional<Limit> limit();

  /**
   * Returns whose limit the {@linkplain #reason reason} is about; empty if that is not a limit, as
   * after a timeout. {@link #limit} says more.
   */
  Optional<Constraint> constraint();

  /** Returns the revision of the limits at that instant. */
  long revision();

  /** Returns the capacity at that instant. */
  Capacity capacity();

  /** Returns whether the call could fit an idle bulkhead, and so whether a retry can help. */
  Fit fit();

  /**
   * Returns how long until a quota or allowance could allow the call; empty if that is not known. A
   * wait that the provider stated is passed on however long it is, so bound it before sleeping.
   */
  Optional<Duration> retryAfter();

  /**
   * Returns the rate that had no room, after {@code RATE_LIMIT} or {@code TIMEOUT}; empty if all of
   * this replica's rates had room, as they may in the pause after a 429.
   */
  Optional<Shortfall> shortfall();

  /**
   * Returns the allowance that had no room, if that refused the call or held it until it gave up.
   */
  Optional<Balance> balance();

  /**
   * Returns what the call asked of that allowance, in its unit: its estimated input and its whole
   * maximum output. It is empty without a {@link #balance}, or without a price.
   */
  Optional<BigDecimal> worstCase();

  /** Everything that can hold a call back. Its name in lower case is in logs and meters. */
  enum Limit {
    /** The bulkhead's {@code maxConcurrent}. */
    SLOTS(RejectReason.CONCURRENCY_LIMIT, Constraint.GLOBAL, "the bulkhead's slots"),
    /** The token budget, or the part of it that is open to the call's priority. */
    BUDGET(RejectReason.BUDGET_LIMIT, Constraint.GLOBAL, "the token budget"),
    /** The slot ceiling of the call's class. */
    CLASS_SLOTS(
        RejectReason.CONCURRENCY_LIMIT, Constraint.ADMISSION_CLASS, "the class's slot ceiling"),
    /** The token ceiling of the call's class. */
    CLASS_TOKENS(
        RejectReason.BUDGET_LIMIT, Constraint.ADMISSION_CLASS, "the class's token ceiling"),
    /** The free slots are kept for other classes. */
    FLOOR_SLOTS(
        RejectReason.CONCURRENCY_LIMIT,
        Constraint.ADMISSION_CLASS_PROTECTION,
        "other classes' slot floors"),
    /** The free tokens are kept for other classes. */
    FLOOR_TOKENS(
        RejectReason.BUDGET_LIMIT,
        Constraint.ADMISSION_CLASS_PROTECTION,
        "other classes' token floors"),
    /** The slots that each tenant of the class may hold. */
    TENANT_SLOTS(RejectReason.CONCURRENCY_LIMIT, Constraint.TENANT, "the tenant's cap on slots"),
    /** The tokens that each tenant of the class may hold. */
    TENANT_TOKENS(
        RejectReason.BUDGET_LIMIT, Constraint.TENANT, "the tenant's cap on tokens in flight"),
    /** A configured rate of the provider's quota. */
    QUOTA(RejectReason.RATE_LIMIT, Constraint.GLOBAL, "the provider's quota as configured"),
    /** A rate that the provider's replies have taught. */
    LEARNED_QUOTA(
        RejectReason.RATE_LIMIT,
        Constraint.GLOBAL,
        "the provider's quota as learned from its replies"),
    /** The calls at once that {@code adaptiveConcurrency()} has found to fill the server. */
    LEARNED_SLOTS(
        RejectReason.CONCURRENCY_LIMIT,
        Constraint.GLOBAL,
        "the server's slots as found by adaptiveConcurrency"),
    /** The wait after a 429, or the slower pace after overloads. */
    PROVIDER_PAUSE(
        RejectReason.RATE_LIMIT,
        Constraint.GLOBAL,
        "a pause after the provider's 429s or overloads"),
    /** The requests or tokens that the tenant may use over time. */
    TENANT_QUOTA(RejectReason.RATE_LIMIT, Constraint.TENANT, "the tenant's quota"),
    /** The requests or tokens that the whole class may use over time. */
    CLASS_QUOTA(RejectReason.RATE_LIMIT, Constraint.ADMISSION_CLASS, "the class's quota"),
    /** The requests or tokens that all calls together may use over time. */
    TOTAL_QUOTA(RejectReason.RATE_LIMIT, Constraint.GLOBAL, "the bulkhead's total allowance"),
    /** The money that the tenant may spend. */
    TENANT_SPEND(RejectReason.SPEND_LIMIT, Constraint.TENANT, "the tenant's spend limit"),
    /** The money that the whole class may spend. */
    CLASS_SPEND(RejectReason.SPEND_LIMIT, Constraint.ADMISSION_CLASS, "the class's spend limit"),
    /** The money that all calls together may spend. */
    TOTAL_SPEND(RejectReason.SPEND_LIMIT, Constraint.GLOBAL, "the bulkhead's spend limit"),
    /** The slots, set or found, of the working deployments in the call's first tier. */
    DEPLOYMENT_SLOTS(
        RejectReason.CONCURRENCY_LIMIT, Constraint.DEPLOYMENT, "the deployments' slots"),
    /** The quotas or pauses of the deployments that the call may use. */
    DEPLOYMENT_QUOTA(RejectReason.RATE_LIMIT, Constraint.DEPLOYMENT, "the deployments' quotas"),
    /** Failures have taken out each deployment that the call may use. */
    DEPLOYMENT_OUTAGE(
        RejectReason.RATE_LIMIT, Constraint.DEPLOYMENT, "an outage of the deployments"),
    /** The slots that all replicas share. */
    SHARED_SLOTS(
        RejectReason.CONCURRENCY_LIMIT, Constraint.SHARED, "the slots shared between replicas"),
    /** The token budget that all replicas share. */
    SHARED_BUDGET(
        RejectReason.BUDGET_LIMIT, Constraint.SHARED, "the token budget shared between replicas"),
    /** The provider's quota, which all replicas share. */
    SHARED_QUOTA(RejectReason.RATE_LIMIT, Constraint.SHARED, "the quota shared between replicas"),
    /** The shared limits cannot be reached, and this replica may take no more on its own. */
    SHARED_OUTAGE(
        RejectReason.CONCURRENCY_LIMIT,
        Constraint.SHARED_OUTAGE,
        "an outage of the shared limits' store"),
    /** The usage store cannot be reached. */
    USAGE_OUTAGE(RejectReason.RATE_LIMIT, Constraint.USAGE_OUTAGE, "an outage of the usage store"),
    /** It waited for the result of an identical call. */
    IDENTICAL_CALL(RejectReason.TIMEOUT, Constraint.GLOBAL, "an identical call that it followed");

    private final RejectReason reason;
    private final Constraint constraint;
    private final String description;

    Limit(RejectReason reason, Constraint constraint, String description) {
      this.reason = reason;
      this.constraint = constraint;
      this.description = description;
    }

    /** Returns the reason for which it usually refuses a call that cannot wait. */
    public RejectReason reason() {
      return reason;
    }

    /** Returns whose limit it is. */
    public Constraint constraint() {
      return constraint;
    }

    /** Returns it in a few words, such as "the tenant's spend limit". */
    public String description() {
      return description;
    }
  }

  /**
   * Whether a call could fit the configured limits if the bulkhead were idle. A limit of 0 counts
   * as a pause, and limits that the provider reports do not count.
   */
  enum Fit {
    /** It could: a later retry may succeed. */
    POSSIBLE,
    /** It could not: no retry will succeed under these limits. */
    NEVER,
    /**
     * It could not, because the request has no maxTokens and the default outputCap is too large.
     */
    NEVER_WITH_DEFAULT_OUTPUT_CAP
  }

  /** The rate, configured or learned, that would hold a call back the longest. */
  sealed interface Shortfall permits Snapshots.Shortfall {
    /** Returns the limit. */
    Rate rate();

    /** Returns what the call would cost on it. */
    long requested();
  }

  /** Returns whether the call could not fit even on an idle bulkhead, so must not be retried. */
  default boolean neverFits() {
    return fit() != Fit.POSSIBLE;
  }

  /** Returns a sentence that names the bulkhead, the limit and the figures. */
  default String message() {
    return RejectionMessage.of(this);
  }
}
