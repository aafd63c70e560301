package dev.llmbulkhead.wire.feedback;

import static dev.llmbulkhead.quota.Feedback.UNKNOWN;

import dev.llmbulkhead.quota.Feedback.Limit;
import dev.llmbulkhead.quota.Feedback.Refused.Cause;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.wire.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What an error object says, in any provider's shape. */
final class ErrorDetails {
  private static final Set<String> THROTTLED =
      Set.of(
          "rate_limit_exceeded",
          "rate_limit_error",
          "slow_down",
          "too_many_requests",
          "resource_exhausted",
          "throttlingexception");
  private static final Set<String> OVERLOADED =
      Set.of(
          "overloaded_error", "server_is_overloaded", "unavailable", "serviceunavailableexception");
  private static final Set<String> OUT_OF_MONEY =
      Set.of(
          "insufficient_quota",
          "credit_balance_exhausted",
          "organization_spend_limit_exceeded",
          "project_spend_limit_exceeded",
          "organization_usage_limit_exceeded",
          "enforced_spend_limit_reached");

  private static final Pattern CODE = Pattern.compile("[\\w.-]{1,64}");
  private static final Pattern WAIT = Pattern.compile("(?:try again|retry) (?:in|after) (?=\\d)");
  private static final Pattern LIMIT =
      Pattern.compile(
          "on (requests|tokens) per (min|day)\\w* \\(\\w+\\): limit:? (\\d{1,12})(?:, used:?"
              + " (\\d{1,12}))?");

  private final JsonObject error;
  private final String message;
  private final List<String> codes;

  ErrorDetails(JsonObject error) {
    this.error = error;
    this.message = error.text(error.keyOr("message", "Message")).toLowerCase(Locale.ROOT);
    this.codes =
        Stream.of(
                error.object("details").text("error_code"),
                error.text("code"),
                error.text("status"),
                error.text("type"))
            .filter(code -> CODE.matcher(code).matches())
            .toList();
  }

  /** Returns the most exact name of the error. Unlike its message, that never quotes a prompt. */
  String code(int httpStatus) {
    long status = status(httpStatus);
    return codes.isEmpty() ? (status == 0 ? "error" : Long.toString(status)) : codes.getFirst();
  }

  /** Returns the status, or for an error that came after a success the one it stands for, or 0. */
  long status(int httpStatus) {
    if (httpStatus >= 300) {
      return httpStatus;
    }
    if (isAnyOf(THROTTLED) || isAnyOf(OUT_OF_MONEY)) {
      return 429;
    }
    if (isAnyOf(OVERLOADED)) {
      return 503;
    }
    return Math.max(
        error.count("code"), Math.max(error.count("status"), error.count("status_code")));
  }

  /** Returns why waiting does not help, or null if it may. */
  @Nullable Cause incurable() {
    if (isAnyOf(OUT_OF_MONEY)) {
      return Cause.SPEND_CAP;
    }
    if (message.startsWith("request too large")) {
      return Cause.TOO_LARGE;
    }
    // Bedrock says it in words. OpenAI's daily limits refill steadily, and name a wait instead.
    boolean daily =
        message.startsWith("too many tokens per day")
            || violations().stream()
                .map(violation -> violation.text("quotaId"))
                .anyMatch(id -> id.contains("PerDay") || id.contains("Daily"));
    return daily ? Cause.DAILY_LIMIT : null;
  }

  @Nullable Duration retryAfter() {
    for (JsonObject detail : error.objects("details")) {
      if (detail.has("retryDelay")) {
        return Durations.parse(detail.text("retryDelay"), "s");
      }
    }
    Matcher wait = WAIT.matcher(message);
    return wait.find() ? Durations.atStartOf(message.substring(wait.end())) : null;
  }

  /** Returns the limits that were hit, with their figures where the error gives them. */
  List<Limit> limits() {
    List<Limit> limits = new ArrayList<>();
    Matcher stated = LIMIT.matcher(message);
    if (stated.find()) {
      long limit = Long.parseLong(stated.group(3));
      long remaining =
          stated.group(4) == null ? UNKNOWN : Math.max(0, limit - Long.parseLong(stated.group(4)));
      Duration period = stated.group(2).equals("day") ? Duration.ofDays(1) : Duration.ofMinutes(1);
      limits.add(new Limit(meter(stated.group(1)), limit, remaining, null, period));
    }
    for (JsonObject violation : violations()) {
      String id = violation.text("quotaId").toLowerCase(Locale.ROOT);
      long limit = violation.count("quotaValue");
      if (id.contains("perminute") && limit > 0) {
        limits.add(new Limit(meter(id), limit, UNKNOWN, null, Duration.ofMinutes(1)));
      }
    }
    return limits;
  }

  /** Returns which limit was hit, or null if the error does not say. */
  @Nullable Meter meter() {
    List<Limit> limits = limits();
    if (!limits.isEmpty()) {
      return limits.getFirst().meter();
    }
    String type = error.text("type");
    if (type.equals("tokens") || type.equals("requests")) {
      return meter(type);
    }
    if (message.contains("input tokens per")) {
      return Meter.INPUT_TOKENS;
    }
    if (message.contains("output tokens per")) {
      return Meter.OUTPUT_TOKENS;
    }
    return message.contains("requests per") ? Meter.REQUESTS : null;
  }

  /** Gemini's input limit is its only one on tokens, and its charging rule counts no output. */
  private static Meter meter(String name) {
    return name.contains("token") ? Meter.TOKENS : Meter.REQUESTS;
  }

  private List<JsonObject> violations() {
    return error.objects("details").stream()
        .flatMap(detail -> detail.objects("violations").stream())
        .toList();
  }

  private boolean isAnyOf(Set<String> names) {
    return codes.stream().anyMatch(code -> names.contains(code.toLowerCase(Locale.ROOT)));
  }
}
