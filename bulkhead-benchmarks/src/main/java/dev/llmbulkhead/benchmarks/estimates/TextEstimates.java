package dev.llmbulkhead.benchmarks.estimates;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import tools.jackson.databind.JsonNode;

/**
 * Estimates against real tokenizers. Each line of the data has a {@code text}, its {@code kind},
 * and its true {@code tokens} by the name of the tokenizer.
 */
public final class TextEstimates implements Experiment {
  private static final Map<String, String> MODEL_BY_TOKENIZER =
      Map.of(
          "o200k", "gpt-4o",
          "cl100k", "gpt-4",
          "gemma3", "gemma-3",
          "llama3", "llama-3.1",
          "qwen3", "qwen3");

  @Override
  public String title() {
    return "Estimates of text";
  }

  @Override
  public String description() {
    return """
    Texts of 300 to 3,000 characters that played no part in fitting, from the Universal Declaration of Human Rights,
    Vim's tutor, fortunes, Python and npm. Cells are the **median / 95th percentile** of the error against o200k, cl100k,
    Gemma 3, Llama 3 and Qwen 3 together. Claude's tokenizer is not public.
    """;
  }

  @Override
  public int order() {
    return 80;
  }

  @Override
  public Table run(Settings settings) throws IOException {
    List<JsonNode> all = JsonLines.read(settings.data("texts", "token-corpus.jsonl.gz"));
    var table = new Table("Kind", "**llm-bulkhead**", "Characters ÷ 4");
    all.stream()
        .collect(groupingBy(text -> text.get("kind").asString(), TreeMap::new, toList()))
        .forEach((kind, texts) -> row(table, kind, texts));
    row(table, "All " + all.size(), all);
    return table.headline(
        "Median error of a text's tokens",
        Table.percent(errors(all, TokenEstimator.modelAware()).percentile(50), 0),
        "Characters ÷ 4: " + Table.percent(errors(all, TokenEstimator.naive()).percentile(50), 0));
  }

  private static void row(Table table, String kind, List<JsonNode> texts) {
    table.row(
        kind,
        errors(texts, TokenEstimator.modelAware()).medianAnd(95),
        errors(texts, TokenEstimator.naive()).medianAnd(95));
  }

  private static Errors errors(List<JsonNode> texts, TokenEstimator estimator) {
    return new Errors(
        MODEL_BY_TOKENIZER.entrySet().stream()
            .flatMapToDouble(
                model ->
                    texts.stream()
                        .mapToDouble(
                            text ->
                                Errors.of(
                                    tokens(
                                        text.get("text").asString(), estimator, model.getValue()),
                                    text.get("tokens").get(model.getKey()).asLong()))));
  }

  /** The true counts are of bare text, so a message's framing is taken off. */
  private static long tokens(String text, TokenEstimator estimator, String model) {
    return estimator.inputTokens(LlmRequest.builder().user(text).build(), model)
        - estimator.inputTokens(LlmRequest.builder().user("").build(), model);
  }
}
