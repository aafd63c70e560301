package dev.llmbulkhead;

import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.usage.Balance;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;

/** Words a rejection. This runs only when somebody reads the message. */
final class RejectionMessage {
  private static final String ABOVE_FLOORS = " above the classes' floors";
  private static final String SHARED = " shared between replicas";
  private static final String NO_DEPLOYMENT = "no deployment that it may use has room";

  private RejectionMessage() {}

  static String of(Rejection rejection) {
    String advice =
        switch (rejection.fit()) {
          case POSSIBLE ->
              rejection
                  .retryAfter()
                  .map(wait -> " Retry after " + roundedUp(wait) + ".")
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

  private static String roundedUp(Duration wait) {
    Duration less = wait.minusNanos(1);
    if (less.toMinutes() < 2) {
      return less.toMillis() + 1 + " ms";
    }
    return less.toHours() < 2 ? less.toMinutes() + 1 + " min" : less.toHours() + 1 + " h";
  }

  private static String cause(Rejection rejection) {
    Capacity capacity = rejection.capacity();
    if (rejection.constraint().orElse(null) == Constraint.NESTING) {
      return "it is nested in another call of this bulkhead, and could wait for ever: the "
          + (rejection.reason() == RejectReason.BUDGET_LIMIT ? "tokens" : "slots")
          + " that it needs are held by calls that wait for it or its like. Pass"
          + " CallOptions.within(call) to run it on its caller's slot, or avoid the nesting";
    }
    Optional<Limit> limit = rejection.limit();
    Optional<String> figures = limit.flatMap(held -> figures(held, rejection));
    String heldBy =
        limit.map(held -> ", held by " + held.description()).orElse("")
            + figures.map(text -> ": " + text).orElse("");
    return switch (rejection.reason()) {
      case CONCURRENCY_LIMIT, BUDGET_LIMIT, RATE_LIMIT, SPEND_LIMIT ->
          figures.orElse("it had no room" + heldBy);
      case QUEUE_LIMIT ->
          "the queue is full, with %s of %s waiting%s"
              .formatted(capacity.pending(), capacity.maxQueue(), heldBy);
      case TIMEOUT -> "its wait timed out" + heldBy;
      case ABORTED -> "its caller was interrupted or cancelled it" + heldBy;
      case NO_PRICE ->
          "a spend limit applies, and the model '%.200s' has no price; add one with Prices.with"
              .formatted(rejection.model());
      case NO_DEPLOYMENT ->
          "every deployment is draining, is ruled out by its options, or lacks the state on a"
              + " server that it names";
      case SHUTDOWN -> "the bulkhead is closed";
      case NO_TENANT ->
          "it has no tenant, and the bulkhead requires one; set it in the call's options or its"
              + " caller, and take the caller along to any other thread";
      case UNSHAREABLE_RESULT ->
          "it followed an identical call whose result can be consumed only once; set shareResult,"
              + " or opt this call out of deduplication";
    };
  }

  /** Returns how a limit stood, if the rejection has that. */
  private static Optional<String> figures(Limit limit, Rejection rejection) {
    Capacity capacity = rejection.capacity();
    Optional<Capacity.ClassUse> own = capacity.admissionClass();
    Optional<String> rate = rejection.shortfall().map(RejectionMessage::quota);
    String needs =
        capacity.tokens().map(all -> "it needs " + all.requested() + " tokens, with ").orElse("");
    return switch (limit) {
      case SLOTS -> Optional.of(used(capacity.slotsInUse(), capacity.maxConcurrent(), "slots"));
      case BUDGET -> capacity.tokens().map(tokens -> needs + budget(tokens));
      case CLASS_SLOTS ->
          own.map(
              use ->
                  used(use.slotsInUse(), use.limits().slotCeiling().orElse(0), "slots") + in(use));
      case CLASS_TOKENS ->
          own.map(
              use ->
                  needs
                      + used(use.tokensHeld(), use.limits().tokenCeiling().orElse(0), "tokens")
                      + in(use));
      case FLOOR_SLOTS ->
          capacity
              .remainder()
              .map(rest -> used(rest.slotsInUse(), rest.slots(), "slots") + ABOVE_FLOORS);
      case FLOOR_TOKENS ->
          capacity
              .remainder()
              .map(rest -> needs + used(rest.tokensHeld(), rest.tokens(), "tokens") + ABOVE_FLOORS);
      case TENANT_SLOTS ->
          own.map(
              use ->
                  "its tenant has all its "
                      + use.limits().tenantSlots().orElse(0)
                      + " slots in use"
                      + in(use));
      case TENANT_TOKENS ->
          own.map(
              use ->
                  needs
                      + "its tenant limited to "
                      + use.limits().tenantTokens().orElse(0)
                      + in(use));
      case QUOTA, LEARNED_QUOTA -> rate;
      case LEARNED_SLOTS -> Optional.of("the server has as many calls as it can start promptly");
      case PROVIDER_PAUSE -> Optional.of("the provider has no room for it now, as after a 429");
      case TENANT_QUOTA, CLASS_QUOTA, TOTAL_QUOTA, TENANT_SPEND, CLASS_SPEND, TOTAL_SPEND ->
          rejection.balance().map(balance -> allowance(balance, rejection.worstCase()));
      case DEPLOYMENT_SLOTS -> Optional.of(NO_DEPLOYMENT + ": all their slots are in use");
      case DEPLOYMENT_QUOTA ->
          Optional.of(NO_DEPLOYMENT + rate.map(text -> "; in the nearest, " + text).orElse(""));
      case DEPLOYMENT_OUTAGE ->
          Optional.of("failures have taken out each deployment that it may use");
      case SHARED_SLOTS ->
          Optional.of("none of the " + capacity.maxConcurrent() + " slots" + SHARED + " is free");
      case SHARED_BUDGET ->
          capacity
              .tokens()
              .map(tokens -> needs + "too few free of the " + tokens.ceiling() + SHARED);
      case SHARED_QUOTA -> rate.or(() -> Optional.of("the quota" + SHARED + " has no room for it"));
      case SHARED_OUTAGE ->
          Optional.of(
              "the limits"
                  + SHARED
                  + " cannot be reached, and this one may take no more on its own");
      case USAGE_OUTAGE ->
          Optional.of("the usage store cannot be reached, so its allowances cannot be checked");
      case IDENTICAL_CALL -> Optional.empty();
    };
  }

  private static String budget(Capacity.Tokens tokens) {
    return used(tokens.held(), tokens.ceiling(), "tokens")
        + (tokens.ceiling() == tokens.budget()
            ? ""
            : " (the rest of the budget of " + tokens.budget() + " is for high priority)")
        + (tokens.requested() <= tokens.available() ? ", behind a call that needs more" : "");
  }

  /** A tenant's name may be its key, so it is left out. */
  private static String allowance(Balance balance, Optional<BigDecimal> worstCase) {
    String whose =
        switch (balance.account().kind()) {
          case TENANT -> "its tenant's";
          case CLASS -> "its class's";
          case BULKHEAD -> "the bulkhead's";
        };
    return "%s limit of %s has %s left (%s used, %s held by running calls) and resets by %s, but the call may need %s"
        .formatted(
            whose,
            balance.limit(),
            balance.left().toPlainString(),
            balance.used().toPlainString(),
            balance.held().toPlainString(),
            balance.resetsAt(),
            worstCase.map(BigDecimal::toPlainString).orElse("more"));
  }

  private static String quota(Rejection.Shortfall shortfall) {
    Rate rate = shortfall.rate();
    return "the quota of %s%s has no room for %s more"
        .formatted(rate, rate.burst() != rate.amount() ? "," : "", shortfall.requested());
  }

  private static String used(long use, long limit, String unit) {
    return use + " of " + limit + " " + unit + " in use";
  }

  private static String in(Capacity.ClassUse use) {
    return " in class '" + use.name() + "'";
  }
}
