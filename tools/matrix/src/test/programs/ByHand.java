package com.example.app;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.request.LlmRequest;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Pattern;

/** Uses no adapter, and every module behind the API. */
final class ByHand implements Client {
  private static final Pattern USAGE =
      Pattern.compile("\"prompt_tokens\":(\\d+).*\"completion_tokens\":(\\d+)");

  private final HttpClient http = HttpClient.newHttpClient();
  private LlmBulkhead bulkhead;

  @Override
  public LlmBulkhead start(BulkheadBuilder builder) {
    bulkhead = builder.estimator(AdaptiveEstimator.create()).deduplicate().build();
    return bulkhead;
  }

  @Override
  public String call() throws Exception {
    return bulkhead.run(
        request(),
        CallOptions.defaults(),
        call -> http.send(post(CHAT), BodyHandlers.ofString()).body(),
        ByHand::usage);
  }

  @Override
  public long stream() throws Exception {
    try (var lines =
        bulkhead.stream(
            request(),
            CallOptions.defaults(),
            call -> http.send(post(STREAMED_CHAT), BodyHandlers.ofLines()).body(),
            ByHand::usage)) {
      return lines.toList().size();
    }
  }

  private static LlmRequest request() {
    var unique = Map.of("ids", List.of(UUID.randomUUID().toString()));
    return LlmRequest.builder().user("Hello").param("metadata", unique).build();
  }

  private static HttpRequest post(String json) {
    return HttpRequest.newBuilder(URI.create(CHAT_URL)).POST(BodyPublishers.ofString(json)).build();
  }

  private static TokenUsage usage(String json) {
    var usage = USAGE.matcher(json);
    return usage.find()
        ? TokenUsage.of(Long.parseLong(usage.group(1)), Long.parseLong(usage.group(2)))
        : null;
  }
}
