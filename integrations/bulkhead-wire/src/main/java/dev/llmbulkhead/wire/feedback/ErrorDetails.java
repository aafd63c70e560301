package dev.llmbulkhead.wire.feedback;

import static dev.llmbulkhead.quota.Feedback.UNKNOWN;

import dev.llmbulkhead.quota.Feedback.Limit;
import dev.llmbulkhead.quota.Feedback.Refused.Cause;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.wire.json.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Set;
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

  private static final Pattern CODE = Pattern.compile("[\\w.-]{1,64}");

  /** Such as "tokens" or "request_quota_exceeded", but not "too_many_requests". */
  private static final Pattern METER_CODE =
      Pattern.compile("(?:\\w+ )?(?:tokens?|requests?)(?: (?:rate|limit|quota|per)\\b.*)?");

  /** Members that hold sentences, as opposed to links, ids and echoes of the request. */
  private static final Pattern PROSE =
      Pattern.compile("(?i).*(?:message|msg|description)|error|details?|title|reason|raw");

  private static final int MAX_DEPTH = 6;
  private static final int MAX_TEXT_CHARS = 4096;

  private final JsonObject error;
  private final Provider provider;
  private final ReplyHeaders reply;
  private final List<String> codes;
  private final ErrorText text;
  private final boolean codeIsAboutMoney;

  /** Reads an error, and adds those of its members that are named like headers to the reply's. */
  ErrorDetails(JsonObject body, Provider provider, ReplyHeaders reply) {
    this.error = body.objectOrSelf("error");
    this.provider = provider;
    this.reply = reply;
    this.codes =
        Stream.of(
                error.object("details").text("error_code"),
                error.text("code"),
                error.text("status"),
                error.text("type"))
            .filter(code -> CODE.matcher(code).matches())
            .toList();
    this.codeIsAboutMoney =
        codes.stream().anyMatch(code -> new ErrorText(Words.of(code)).isAboutMoney());
    var sentences = new StringBuilder();
    gather("", body, 0, sentences);
    this.text = new ErrorText(sentences.substring(0, Math.min(sentences.length(), MAX_TEXT_CHARS)));
  }

  /** Writes figures out as sentences, so that one reader serves both. */
  private void gather(String key, @Nullable Object value, int depth, StringBuilder sentences) {
    if (value == null || depth > MAX_DEPTH || sentences.length() > MAX_TEXT_CHARS) {
      return;
    }
    switch (value) {
      case JsonObject object ->
          object.forEach((name, member) -> gather(name, member, depth + 1, sentences));
      case List<?> list -> list.forEach(element -> gather(key, element, depth + 1, sentences));
      case String sentence when PROSE.matcher(key).matches() ->
          sentences.append(sentence).append('\n');
      default -> {
        reply.add(Label.of(key), value.toString());
        if (value instanceof Number) {
          sentences.append(Words.of(key)).append(": ").append(value).append('\n');
        }
      }
    }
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
    if (isAnyOf(THROTTLED) || codeIsAboutMoney) {
      return 429;
    }
    if (isAnyOf(OVERLOADED)) {
      return 503;
    }
    return Math.max(
        error.count("code"), Math.max(error.count("status"), error.count("status_code")));
  }

  /**
   * Returns why waiting does not help, or null if it may.
   *
   * @param known the limits that the reply states
   */
  @Nullable Cause incurable(long status, List<Limit> known) {
    if (status == 402 || codeIsAboutMoney) {
      return Cause.SPEND_CAP;
    }
    // Another error's message may quote the prompt.
    if (status != 429 && status != 413) {
      return null;
    }
    if (text.isAboutMoney()) {
      return Cause.SPEND_CAP;
    }
    if (text.saysTooLarge() || passesALimitAlone(known)) {
      return Cause.TOO_LARGE;
    }
    // OpenAI's daily limits refill steadily, and name a wait. Gemini's wait is not for the day.
    boolean daily =
        (Words.DAY.equals(text.period())
                && text.retryAfter(reply) == null
                && text.limit() == UNKNOWN)
            || violations().anyMatch(quota -> Words.DAY.equals(Words.period(idOf(quota))));
    return daily ? Cause.DAILY_LIMIT : null;
  }

  private boolean passesALimitAlone(List<Limit> known) {
    long requested = text.requested();
    if (text.limit() != UNKNOWN) {
      // A call is one request, whatever its tokens.
      return (text.meter() == Meter.REQUESTS ? Math.min(1, requested) : requested) > text.limit();
    }
    return known.stream()
        .anyMatch(l -> l.meter() != Meter.REQUESTS && l.limit() > 0 && requested > l.limit());
  }

  @Nullable Duration retryAfter() {
    return text.retryAfter(reply);
  }

  /** Returns the limits that a 429 says were hit, where it gives their figures. */
  List<Limit> limits() {
    var limits = new Limits();
    for (JsonObject quota : violations().toList()) {
      Meter meter = Words.meter(idOf(quota));
      Duration period = Words.period(idOf(quota));
      long amount = quota.count("quotaValue");
      if (meter != null && Words.MINUTE.equals(period) && amount > 0) {
        limits.add(new Limit(asCharged(meter), amount, UNKNOWN, null, period));
      }
    }
    Meter meter = text.meter();
    if (violations().findAny().isEmpty()
        && meter != null
        && text.period() != null
        && text.limit() > 0) {
      limits.add(new Limit(asCharged(meter), text.limit(), text.remaining(), null, text.period()));
    }
    return limits.toList();
  }

  /** Returns which limit was hit, or null if the error does not say. */
  @Nullable Meter meter() {
    Meter meter =
        violations().findFirst().map(quota -> Words.meter(idOf(quota))).orElse(text.meter());
    for (String code : codes) {
      if (meter == null && METER_CODE.matcher(Words.of(code)).matches()) {
        meter = Words.meter(Words.of(code));
      }
    }
    if (meter == null && provider == Provider.BEDROCK && text.contains("too many requests")) {
      return Meter.REQUESTS;
    }
    return meter == null ? null : asCharged(meter);
  }

  /** Gemini's input limit is its only one on tokens, and its charging rule counts no output. */
  private Meter asCharged(Meter meter) {
    return provider == Provider.GEMINI && meter == Meter.INPUT_TOKENS ? Meter.TOKENS : meter;
  }

  private Stream<JsonObject> violations() {
    return error.objects("details").stream()
        .flatMap(detail -> detail.objects("violations").stream());
  }

  private static String idOf(JsonObject violation) {
    return Words.of(violation.text("quotaId"));
  }

  private boolean isAnyOf(Set<String> names) {
    return codes.stream().anyMatch(code -> names.contains(code.toLowerCase(Locale.ROOT)));
  }
}
