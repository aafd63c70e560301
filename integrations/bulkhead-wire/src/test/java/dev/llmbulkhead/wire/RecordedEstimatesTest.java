package dev.llmbulkhead.wire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Compares estimates with what was billed, for the requests whose whole input is in the body. */
class RecordedEstimatesTest {
  /** Keys by which a request names input that the provider holds or fetches. */
  private static final Pattern HELD_INPUT =
      Pattern.compile(
          "\"(previous_response_id|conversation|cachedContent|container|mcp_servers"
              + "|web_search_options|file_id|file_url|fileUri|file_uri)\":[^n]"
              + "|\"(url|image_url)\":\"http|\"item_reference\"");

  @ParameterizedTest
  @ValueSource(strings = {"api.openai.com", "api.anthropic.com", "googleapis.com"})
  void medianErrorOfTheInputEstimateIsAtMostTenPercent(String host) throws IOException {
    TokenEstimator estimator = TokenEstimator.modelAware();
    List<Double> errors = new ArrayList<>();
    for (Recording recording : Recording.all()) {
      if (recording.call().isEmpty()) {
        continue;
      }
      LlmRequest request = recording.call().orElseThrow().request();
      Optional<TokenUsage> stated = recording.statedUsage();
      if (recording.uri().getHost().endsWith(host)
          && stated.isPresent()
          && request.tools().stream().noneMatch(tool -> tool.builtIn())
          && !HELD_INPUT.matcher(recording.request().toString()).find()) {
        double estimate = (double) estimator.inputTokens(request, request.model().orElseThrow());
        errors.add(Math.abs(estimate / (double) stated.get().input() - 1));
      }
    }
    errors.sort(null);
    double median = errors.get(errors.size() / 2);
    System.out.printf(
        "%s: %d requests, median error %.1f%%, 90th percentile %.1f%%%n",
        host, errors.size(), 100 * median, 100 * errors.get(errors.size() * 9 / 10));
    assertThat(median).isLessThanOrEqualTo(0.10);
  }
}
