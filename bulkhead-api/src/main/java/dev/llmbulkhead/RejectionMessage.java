package dev.llmbulkhead;

import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Balance;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.StringJoiner;

/** Words a rejection. This runs only when somebody reads the message. */
final class RejectionMessage {
  private RejectionMessage() {}

  static String of(Rejection rejection) {
    String advice =
        switch (rejection.fit()) {
          case POSSIBLE ->
              rejection
                  .retryAfter()
                  .map(wait -> " Retry after " + millis(wait) + " ms.")
                  .orElse("");
          case NEVER ->
              rejection.reason() == RejectReason.NO_PRICE
                      || rejection.reason() == RejectReason.NO_DEPLOYMENT
                  ? ""
                  : " It can never fit these limits, so do not retry it.";
          case NEVER_WITH_DEFAULT_OUTPUT_CAP ->
              " It can never fit these limits, because the request has no maxTokens and so"
                  + " reserves the default outputCap: set maxTokens or lower outputCap.";
        };
    return "Bulkhead '%s' refused the call (%s): %s.%s"
        .formatted(
            rejection.bulkhead(),
            rejection.reason().name().toLowerCase(Locale.ROOT),
            cause(rejection),
            advice);
  }

  private static long millis(Duration wait) {
    return wait.plusNanos(999_999).toMillis();
  }

  private static String cause(Rejection rejection) {
    Capacity capacity = rejection.capacity();
    Constraint constraint = rejection.constraint().orElse(Constraint.GLOBAL);
    if (constraint == Constraint.SHARED_OUTAGE) {
      return "the limits" + SHARED + " cannot be reached, and this one may take no more on its own";
    }
    if (constraint == Constraint.USAGE_OUTAGE) {
      return "the usage store cannot be reached, so its allowances cannot be checked";
    }
    Balance balance = rejection.balance().orElse(null);
    if (balance != null && rejection.reason() != RejectReason.NO_PRICE) {
      return (rejection.reason() == RejectReason.TIMEOUT ? "its wait timed out, as " : "")
          + allowance(balance);
    }
    if (constraint == Constraint.DEPLOYMENT) {
      return "no deployment that it may use has room"
          + (rejection.reason() == RejectReason.CONCURRENCY_LIMIT
              ? ": all their slots are in use"
              : rejection.shortfall().map(rate -> "; in the nearest, " + quota(rate)).orElse(""));
    }
    if (constraint == Constraint.NESTING) {
      return "it is nested in another call of this bulkhead, and could wait for ever: the "
          + (rejection.reason() == RejectReason.BUDGET_LIMIT ? "tokens" : "slots")
          + " that it needs are held by calls that wait for it or its like. Pass"
          + " CallOptions.within(call) to run it on its caller's slot, or avoid the nesting";
    }
    return switch (rejection.reason()) {
      case CONCURRENCY_LIMIT -> slots(capacity, constraint);
      case BUDGET_LIMIT -> tokens(capacity, constraint);
      case QUEUE_LIMIT ->
          "the queue is full, with "
              + capacity.pending()
              + " of "
              + capacity.maxQueue()
              + " waiting";
      case RATE_LIMIT ->
          rejection
              .shortfall()
              .map(RejectionMessage::quota)
              .orElse(
                  constraint == Constraint.SHARED
                      ? "the quota" + SHARED + " has no room for it"
                      : "the provider has no room for it now, as after a 429");
      case SPEND_LIMIT, NO_PRICE ->
          "a spend limit applies, and the model '%.200s' has no price; add one with Prices.with"
              .formatted(rejection.model());
      case NO_DEPLOYMENT ->
          "every deployment is draining, is ruled out by its options, or lacks the state on a"
              + " server that it names";
      case TIMEOUT -> timeout(rejection);
      case ABORTED -> "its caller was interrupted or cancelled it";
      case SHUTDOWN -> "the bulkhead is closed";
      case NO_TENANT ->
          "it has no tenant, and the bulkhead requires one; set it in the call's options or its"
              + " caller, and take the caller along to any other thread";
      case UNSHAREABLE_RESULT ->
          "it followed an identical call whose result can be consumed only once; set shareResult,"
              + " or opt this call out of deduplication";
    };
  }

  /** A waiter may have been held by any limit, or by a call ahead of it, so all are shown. */
  private static String timeout(Rejection rejection) {
    Capacity capacity = rejection.capacity();
    var parts = new StringJoiner("; ", "its wait timed out, with ", "");
    parts.add(slots(capacity, Constraint.GLOBAL) + " and " + capacity.pending() + " waiting");
    if (capacity.tokens().isPresent()) {
      parts.add(tokens(capacity, Constraint.GLOBAL));
    }
    capacity.admissionClass().ifPresent(use -> addCaps(parts, use));
    rejection.shortfall().map(RejectionMessage::quota).ifPresent(parts::add);
    return parts.toString();
  }

  private static void addCaps(StringJoiner parts, Capacity.ClassUse use) {
    ClassLimits limits = use.limits();
    limits
        .slotCeiling()
        .ifPresent(most -> parts.add(used(use.slotsInUse(), most, "slots") + in(use)));
    limits
        .tokenCeiling()
        .ifPresent(most -> parts.add(used(use.tokensHeld(), most, "tokens") + in(use)));
    limits.tenantSlots().ifPresent(most -> parts.add(most + " slots for each tenant" + in(use)));
    limits.tenantTokens().ifPresent(most -> parts.add(most + " tokens for each tenant" + in(use)));
  }

  /** A tenant's name may be its key, so it is left out. */
  private static String allowance(Balance balance) {
    String whose =
        switch (balance.account().kind()) {
          case TENANT -> "its tenant's";
          case CLASS -> "its class's";
          case BULKHEAD -> "the bulkhead's";
        };
    return "%s limit of %s has %s left, too little for its worst case (%s used, %s held by running calls), and resets by %s"
        .formatted(
            whose,
            balance.limit(),
            balance.left().toPlainString(),
            balance.used().toPlainString(),
            balance.held().toPlainString(),
            balance.resetsAt());
  }

  private static String quota(Rejection.Shortfall shortfall) {
    Rate rate = shortfall.rate();
    return "the quota of %s %s per %s%s has no room for %s more"
        .formatted(
            rate.amount(),
            rate.meter().name().toLowerCase(Locale.ROOT).replace('_', ' '),
            period(rate.period()),
            rate.burst() < rate.amount() ? ", in bursts of " + rate.burst() + "," : "",
            shortfall.requested());
  }

  private static String period(Duration period) {
    return switch (period.toString()) {
      case "PT1S" -> "second";
      case "PT1M" -> "minute";
      case "PT1H" -> "hour";
      case "PT24H" -> "day";
      default -> period.toString();
    };
  }

  private static String slots(Capacity capacity, Constraint constraint) {
    Optional<Capacity.ClassUse> own = capacity.admissionClass();
    Optional<String> specific =
        switch (constraint) {
          case GLOBAL, NESTING, USAGE_OUTAGE, DEPLOYMENT -> Optional.empty();
          case ADMISSION_CLASS ->
              own.map(
                  use ->
                      used(use.slotsInUse(), use.limits().slotCeiling().orElse(0), "slots")
                          + in(use));
          case ADMISSION_CLASS_PROTECTION ->
              capacity
                  .remainder()
                  .map(rest -> used(rest.slotsInUse(), rest.slots(), "slots") + ABOVE_FLOORS);
          case TENANT ->
              own.map(
                  use ->
                      "its tenant has all its "
                          + use.limits().tenantSlots().orElse(0)
                          + " slots in use"
                          + in(use));
          case SHARED, SHARED_OUTAGE ->
              Optional.of(
                  "none of the " + capacity.maxConcurrent() + " slots" + SHARED + " is free");
        };
    return specific.orElseGet(() -> used(capacity.slotsInUse(), capacity.maxConcurrent(), "slots"));
  }

  private static String tokens(Capacity capacity, Constraint constraint) {
    Capacity.Tokens tokens = capacity.tokens().orElse(new Snapshots.Tokens(0, 0, 0, 0));
    Optional<Capacity.ClassUse> own = capacity.admissionClass();
    Optional<String> specific =
        switch (constraint) {
          case GLOBAL, NESTING, USAGE_OUTAGE, DEPLOYMENT -> Optional.empty();
          case ADMISSION_CLASS ->
              own.map(
                  use ->
                      used(use.tokensHeld(), use.limits().tokenCeiling().orElse(0), "tokens")
                          + in(use));
          case ADMISSION_CLASS_PROTECTION ->
              capacity
                  .remainder()
                  .map(rest -> used(rest.tokensHeld(), rest.tokens(), "tokens") + ABOVE_FLOORS);
          case TENANT ->
              own.map(
                  use ->
                      "its tenant limited to " + use.limits().tenantTokens().orElse(0) + in(use));
          case SHARED, SHARED_OUTAGE ->
              Optional.of("too few free of the " + tokens.ceiling() + SHARED);
        };
    String reserve =
        tokens.ceiling() == tokens.budget()
            ? ""
            : " (the rest of the budget of " + tokens.budget() + " is for high priority)";
    return "it needs "
        + tokens.requested()
        + " tokens, with "
        + specific.orElseGet(() -> used(tokens.held(), tokens.ceiling(), "tokens") + reserve);
  }

  private static final String ABOVE_FLOORS = " above the classes' floors";
  private static final String SHARED = " shared between replicas";

  private static String used(long use, long limit, String unit) {
    return use + " of " + limit + " " + unit + " in use";
  }

  private static String in(Capacity.ClassUse use) {
    return " in class '" + use.name() + "'";
  }
}
