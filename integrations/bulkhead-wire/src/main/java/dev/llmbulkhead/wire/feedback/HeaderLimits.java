package dev.llmbulkhead.wire.feedback;

import static dev.llmbulkhead.quota.Feedback.UNKNOWN;

import dev.llmbulkhead.quota.Feedback.Limit;
import dev.llmbulkhead.quota.Meter;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Reads the limits that a reply's headers state, at most one for each meter. */
final class HeaderLimits {
  private HeaderLimits() {}

  static List<Limit> read(ReplyHeaders headers, Provider provider) {
    List<Limit> limits = anthropic(headers);
    return limits.isEmpty() ? openAi(headers, provider) : limits;
  }

  private static List<Limit> anthropic(ReplyHeaders headers) {
    Limit input = anthropic(headers, Meter.INPUT_TOKENS, "input-tokens");
    Limit output = anthropic(headers, Meter.OUTPUT_TOKENS, "output-tokens");
    Limit tokens = anthropic(headers, Meter.TOKENS, "tokens");
    // Unless a workspace has a limit of its own, "tokens" only repeats the others or their sum.
    boolean repeats =
        tokens.limit() == input.limit()
            || tokens.limit() == output.limit()
            || tokens.limit() == input.limit() + output.limit();
    Limit requests = anthropic(headers, Meter.REQUESTS, "requests");
    return repeats ? known(requests, input, output) : known(requests, input, output, tokens);
  }

  private static Limit anthropic(ReplyHeaders headers, Meter meter, String name) {
    String prefix = "anthropic-ratelimit-" + name;
    return new Limit(
        meter,
        headers.count(prefix + "-limit"),
        headers.count(prefix + "-remaining"),
        headers.span(prefix + "-reset", "s"),
        Duration.ofMinutes(1));
  }

  private static List<Limit> openAi(ReplyHeaders headers, Provider provider) {
    Limit requests = openAi(headers, Meter.REQUESTS, "requests");
    Limit tokens = openAi(headers, Meter.TOKENS, "tokens");
    Limit project = openAi(headers, Meter.TOKENS, "project-tokens");
    boolean projectIsTighter =
        project.remaining() != UNKNOWN
            && (tokens.remaining() == UNKNOWN || project.remaining() < tokens.remaining());
    return known(
        provider == Provider.GROQ ? requests.withPeriod(Duration.ofDays(1)) : requests,
        projectIsTighter ? project : tokens);
  }

  /**
   * A bare reset is Azure's. Its unit is not documented, but real replies fit only milliseconds.
   */
  private static Limit openAi(ReplyHeaders headers, Meter meter, String name) {
    return new Limit(
        meter,
        headers.count("x-ratelimit-limit-" + name),
        headers.count("x-ratelimit-remaining-" + name),
        headers.span("x-ratelimit-reset-" + name, "ms"),
        headers.span("x-ratelimit-renewalperiod-" + name, "s"));
  }

  private static List<Limit> known(Limit... limits) {
    return Stream.of(limits).filter(l -> l.limit() != UNKNOWN || l.remaining() != UNKNOWN).toList();
  }
}
