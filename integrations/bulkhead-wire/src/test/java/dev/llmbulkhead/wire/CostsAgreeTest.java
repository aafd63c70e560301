package dev.llmbulkhead.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import tools.jackson.databind.JsonNode;

/** Compares our costs with those that {@code tools/price-check} had genai-prices work out. */
@EnabledIfSystemProperty(
    named = "costs",
    matches = ".+",
    disabledReason = "No costs to compare with: name the output of tools/price-check with -Dcosts")
class CostsAgreeTest {
  private static final String UNEXPLAINED = "unexplained";

  private final Map<String, Prices> byProvider = new HashMap<>();
  private final Map<String, List<String>> findings = new TreeMap<>();

  @Test
  void everyModelOfTheFileCostsTheSame() throws IOException {
    for (JsonNode row : rows(false)) {
      JsonNode u = row.get("usage");
      var usage =
          new TokenUsage(
                  u.get("input_tokens").asLong(),
                  u.get("output_tokens").asLong(),
                  u.get("cache_read_tokens").asLong(),
                  u.get("cache_write_tokens").asLong(),
                  u.get("output_reasoning_tokens").asLong())
              .withHourCacheWrite(u.get("cache_write_1h_tokens").asLong());
      Optional<Double> ours = cost(row, row.get("model").asString(), "", usage);
      note(judgeModel(row, ours, usage), row, ours);
    }
    report();
  }

  private static String judgeModel(JsonNode row, Optional<Double> ours, TokenUsage usage) {
    String rates = row.get("rates").toString();
    if (same(ours, row.path("cost"))) {
      return ours.isPresent() ? "equal" : "neither has a price";
    }
    if (ours.isEmpty()) {
      return rates.contains("input_mtok") ? UNEXPLAINED : "no rate for tokens, which is not free";
    }
    double more = ours.get() - row.path("cost").asDouble(Double.NaN);
    if (more > 0 && more < usage.total() * 1e-12) {
      return "a rate is rounded up to six decimals";
    }
    return more > 0 && rates.matches(".*output_(image|video).*")
        ? "puts out media, so has its dearest rates"
        : UNEXPLAINED;
  }

  @Test
  void everyRecordedExchangeCostsTheSame() throws IOException {
    List<Recording> recordings = Recording.all();
    for (JsonNode row : rows(true)) {
      Recording recording = recordings.get(row.get("line").asInt() - 1);
      WireRequest call = recording.call().orElse(null);
      if (call != null) {
        ReplyReader reader = call.readReply(recording.status(), recording.headers());
        var outcome = Replies.play(reader, recording.response().getBytes(UTF_8), () -> 1 << 20);
        TokenUsage usage = outcome.finalUsage().orElse(outcome.usage());
        String asked = call.request().model().orElseThrow();
        String served = reader.takeServed().map(Feedback.Served::model).orElse("");
        Optional<Double> ours = cost(row, asked, served, usage);
        boolean onlyFeesDiffer =
            !same(ours, row.path("cost"))
                && !row.path("usage").has("web_searches")
                && same(cost(row, asked, served, usage.withWebSearches(0)), row.path("cost"));
        note(
            onlyFeesDiffer
                ? "a fee for web searches that the package lacks"
                : judgeExchange(row, ours, usage, recording),
            row + " " + usage,
            ours);
      }
    }
    report();
  }

  private static String judgeExchange(
      JsonNode row, Optional<Double> ours, TokenUsage usage, Recording recording) {
    if (row.has("error")) {
      return usage.input() == 0 ? "the reply states no usage" : UNEXPLAINED;
    }
    if (same(ours, row.path("cost"))) {
      return ours.isPresent() ? "equal" : "neither has a price";
    }
    if (!row.has("cost") && same(ours, row.path("costAsAsked"))) {
      return "only the model of the request has a price";
    }
    JsonNode theirs = row.get("usage");
    boolean theyMissTokens =
        usage.total()
                > theirs.path("input_tokens").asLong(0) + theirs.path("output_tokens").asLong(0)
            && usage.total() == recording.statedUsage().orElseThrow().total();
    return theyMissTokens ? "tokens that the provider states and the package misses" : UNEXPLAINED;
  }

  private static List<JsonNode> rows(boolean ofExchanges) throws IOException {
    return Files.readAllLines(Path.of(System.getProperty("costs"))).stream()
        .map(Recording.JSON::readTree)
        .filter(row -> row.has("line") == ofExchanges)
        .toList();
  }

  private Optional<Double> cost(JsonNode row, String model, String served, TokenUsage usage)
      throws IOException {
    String provider = row.get("provider").asString();
    if (!byProvider.containsKey(provider)) {
      byProvider.put(provider, Prices.read(Path.of(System.getProperty("prices")), provider));
    }
    Optional<Price> price =
        byProvider.get(provider).ofReply(model, served, Instant.parse(row.get("at").asString()));
    return price.map(found -> found.cost(usage).doubleValue());
  }

  /** Theirs is a float, so it is right to about fifteen digits. */
  private static boolean same(Optional<Double> ours, JsonNode theirs) {
    if (ours.isEmpty() || !theirs.isNumber()) {
      return ours.isPresent() == theirs.isNumber();
    }
    return Math.abs(ours.get() - theirs.asDouble()) <= 1e-13 * ours.get();
  }

  private void note(String finding, Object row, Optional<Double> ours) {
    findings.computeIfAbsent(finding, _ -> new ArrayList<>()).add(ours + " for " + row);
  }

  private void report() {
    findings.forEach((finding, rows) -> System.out.printf("%6d %s%n", rows.size(), finding));
    assertThat(findings).containsKey("equal");
    assertThat(findings.getOrDefault(UNEXPLAINED, List.of())).isEmpty();
  }
}
