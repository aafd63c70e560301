package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.Rejection;
import io.micrometer.common.KeyValues;
import java.util.Locale;
import java.util.Optional;

/**
 * How an admission ended, in the words that meters and traces share. Each part has few values,
 * since none comes from a request.
 */
record Verdict(
    String outcome, String admissionClass, String reason, String limit, String constraint) {
  /** Prometheus wants the same tag keys on every series of a meter, so no tag is left out. */
  static final String NONE = "none";

  static Verdict of(CallInfo granted) {
    return granted
        .bypassed()
        .map(overridden -> of("bypassed", overridden))
        .orElseGet(
            () -> new Verdict("admitted", granted.admissionClass().orElse(NONE), NONE, NONE, NONE));
  }

  static Verdict of(Rejection rejection) {
    return of("rejected", rejection);
  }

  private static Verdict of(String outcome, Rejection rejection) {
    return new Verdict(
        outcome,
        rejection.capacity().admissionClass().map(Capacity.ClassUse::name).orElse(NONE),
        word(rejection.reason()),
        wordOrNone(rejection.limit()),
        wordOrNone(whoseLimit(rejection)));
  }

  /** A timeout has no constraint of its own, and a full queue's hides why nobody moves. */
  private static Optional<Constraint> whoseLimit(Rejection rejection) {
    return rejection
        .constraint()
        .filter(whose -> whose != Constraint.GLOBAL)
        .or(() -> rejection.limit().map(Rejection.Limit::constraint))
        .or(rejection::constraint);
  }

  static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static String wordOrNone(Optional<? extends Enum<?>> constant) {
    return constant.map(Verdict::word).orElse(NONE);
  }

  KeyValues keyValues() {
    return KeyValues.of(
        "outcome", outcome,
        "class", admissionClass,
        "reason", reason,
        "limit", limit,
        "constraint", constraint);
  }
}
