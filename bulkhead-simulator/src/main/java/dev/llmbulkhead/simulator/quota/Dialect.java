package dev.llmbulkhead.simulator.quota;

import static java.time.ZoneOffset.UTC;
import static java.time.format.DateTimeFormatter.RFC_1123_DATE_TIME;
import static java.time.temporal.ChronoUnit.MILLIS;
import static java.time.temporal.ChronoUnit.SECONDS;

import dev.llmbulkhead.simulator.wire.Errors;
import dev.llmbulkhead.simulator.wire.Json;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/** The headers and error bodies in which a provider speaks of its quota. */
record Dialect(QuotaRule rule, Duration period) {
  Map<String, String> headers(Collection<Meter> meters, Instant now) {
    var headers = new LinkedHashMap<String, String>();
    switch (rule) {
      case OPENAI, AZURE -> meters.forEach(meter -> addOpenAi(meter, headers));
      case ANTHROPIC -> addAnthropic(meters, now, headers);
      case GEMINI, BEDROCK -> {}
    }
    return headers;
  }

  Verdict.Refused refusal(Meter meter, long asked, long waitNanos, Map<String, String> headers) {
    boolean tooLarge = asked > meter.size;
    String body =
        switch (rule) {
          case OPENAI -> openAiBody(meter, asked, waitNanos);
          case AZURE -> {
            headers.put("retry-after-ms", Long.toString(millis(waitNanos)));
            headers.put("retry-after", retrySeconds(waitNanos));
            yield azureBody(meter, waitNanos);
          }
          case ANTHROPIC -> {
            headers.put("retry-after", retrySeconds(waitNanos));
            yield Errors.anthropic(
                "rate_limit_error",
                "This request would exceed the rate limit of %d %s per minute."
                    .formatted(meter.size, name(meter).replace('-', ' ')));
          }
          case GEMINI -> geminiBody(meter, waitNanos);
          case BEDROCK -> {
            headers.put("x-amzn-errortype", "ThrottlingException");
            String message = "Too many " + name(meter) + ", please wait before trying again.";
            yield Json.object().put("message", message).toString();
          }
        };
    return new Verdict.Refused(
        429, headers, body, meter.limit, Duration.ofNanos(waitNanos), tooLarge);
  }

  private void addOpenAi(Meter meter, Map<String, String> headers) {
    String name = name(meter);
    long reset = meter.nanosUntilFull();
    headers.put("x-ratelimit-limit-" + name, Long.toString(meter.size));
    headers.put("x-ratelimit-remaining-" + name, Long.toString(meter.remaining()));
    if (rule == QuotaRule.AZURE) {
      headers.put("x-ratelimit-reset-" + name, Long.toString(millis(reset)));
      headers.put("x-ratelimit-renewalperiod-" + name, seconds(period.toMillis()));
    } else {
      headers.put("x-ratelimit-reset-" + name, compound(reset));
    }
  }

  private void addAnthropic(Collection<Meter> meters, Instant now, Map<String, String> headers) {
    headers.put("date", RFC_1123_DATE_TIME.format(now.atOffset(UTC)));
    long size = 0;
    long remaining = 0;
    long reset = 0;
    for (Meter meter : meters) {
      long shown = meter.remaining();
      if (meter.limit != Limit.REQUESTS) {
        shown = Math.min(meter.size, (shown + 500) / 1000 * 1000);
        size += meter.size;
        remaining += shown;
        reset = Math.max(reset, meter.nanosUntilFull());
      }
      addAnthropic(name(meter), meter.size, shown, now.plusNanos(meter.nanosUntilFull()), headers);
    }
    if (size > 0) {
      addAnthropic("tokens", size, remaining, now.plusNanos(reset), headers);
    }
  }

  private void addAnthropic(
      String name, long size, long remaining, Instant reset, Map<String, String> headers) {
    String prefix = "anthropic-ratelimit-" + name;
    headers.put(prefix + "-limit", Long.toString(size));
    headers.put(prefix + "-remaining", Long.toString(remaining));
    headers.put(prefix + "-reset", reset.truncatedTo(scaled() ? MILLIS : SECONDS).toString());
  }

  private static String openAiBody(Meter meter, long asked, long waitNanos) {
    String name = name(meter);
    String unit = name + " per min (" + (meter.limit == Limit.TOKENS ? "TPM" : "RPM") + ")";
    String message =
        asked > meter.size
            ? "Request too large for simulated on %s: Limit %d, Requested %d."
                .formatted(unit, meter.size, asked)
            : "Rate limit reached for simulated on %s: Limit %d, Used %d, Requested %d."
                    .formatted(unit, meter.size, meter.size - meter.remaining(), asked)
                + " Please try again in %s.".formatted(compound(waitNanos));
    return Errors.openAi(name, "rate_limit_exceeded", message);
  }

  private String azureBody(Meter meter, long waitNanos) {
    String message =
        "Requests to this deployment have exceeded the %s rate limit. Please retry after %s seconds."
            .formatted(meter.limit == Limit.TOKENS ? "token" : "call", retrySeconds(waitNanos));
    var body = Json.object();
    body.putObject("error").put("code", "429").put("message", message);
    return body.toString();
  }

  private static String geminiBody(Meter meter, long waitNanos) {
    String quotaId =
        switch (meter.limit) {
          case REQUESTS -> "GenerateRequestsPerMinutePerProjectPerModel";
          case REQUESTS_PER_DAY -> "GenerateRequestsPerDayPerProjectPerModel";
          default -> "GenerateContentInputTokensPerModelPerMinute";
        };
    var body = Json.object();
    var details =
        body.putObject("error")
            .put("code", 429)
            .put("message", "You exceeded your current quota.")
            .put("status", "RESOURCE_EXHAUSTED")
            .putArray("details");
    details
        .addObject()
        .put("@type", "type.googleapis.com/google.rpc.QuotaFailure")
        .putArray("violations")
        .addObject()
        .put("quotaId", quotaId)
        .put("quotaValue", Long.toString(meter.size));
    details
        .addObject()
        .put("@type", "type.googleapis.com/google.rpc.RetryInfo")
        .put("retryDelay", seconds(millis(waitNanos)) + "s");
    return body.toString();
  }

  /** Whole seconds, as providers send, would be far too coarse in a period of a few seconds. */
  private String retrySeconds(long nanos) {
    return seconds(scaled() ? millis(nanos) : Math.ceilDiv(millis(nanos), 1000) * 1000);
  }

  private boolean scaled() {
    return period.compareTo(Duration.ofMinutes(1)) < 0;
  }

  /** Spells a duration as OpenAI does: {@code 0s}, {@code 12ms}, {@code 1m2.5s}. */
  private static String compound(long nanos) {
    long millis = millis(nanos);
    if (millis > 0 && millis < 1000) {
      return millis + "ms";
    }
    return (millis < 60_000 ? "" : millis / 60_000 + "m") + seconds(millis % 60_000) + "s";
  }

  private static String seconds(long millis) {
    return BigDecimal.valueOf(millis, 3).stripTrailingZeros().toPlainString();
  }

  private static long millis(long nanos) {
    return Math.ceilDiv(nanos, 1_000_000);
  }

  private static String name(Meter meter) {
    return meter.limit.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
