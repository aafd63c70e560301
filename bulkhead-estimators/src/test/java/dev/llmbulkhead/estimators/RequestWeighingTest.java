package dev.llmbulkhead.estimators;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.ToolDefinition;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RequestWeighingTest {
  private static final TokenEstimator DEFAULT = TokenEstimator.modelAware();
  private static final String SCHEMA =
      """
      {"type":"object","properties":{"city":{"type":"string","description":"A \\"city\\": any"},\
      "unit":{"enum":["c","f"]}},"required":["city"]}\
      """;
  private static final ToolDefinition TOOL = ToolDefinition.of("weather", "The forecast", SCHEMA);

  private static LlmRequest.Builder ask() {
    return LlmRequest.builder().user("Will it rain?");
  }

  private static long added(LlmRequest.Builder more, String model) {
    return DEFAULT.inputTokens(more.build(), model) - DEFAULT.inputTokens(ask().build(), model);
  }

  @Test
  void naiveIsAQuarterOfTheCharactersRoundedUp() {
    LlmRequest request =
        LlmRequest.builder()
            .system("12345")
            .user(Block.text("6789"), Block.opaque("image"))
            .extraInputTokens(100)
            .build();

    assertThat(TokenEstimator.naive().inputTokens(request, "any")).isEqualTo(103);
  }

  @ParameterizedTest
  @CsvSource({
    "gpt-4o, 8",
    "gpt-4, 8",
    "gpt-5, 7",
    "claude-haiku-4-5, 8",
    "gemini-3, 2",
    "text-embedding-3-small, 1"
  })
  void aLoneTokenCostsWhatTheProviderReports(String model, long tokens) {
    TokenEstimator exact = TokenEstimator.builder().textCounter(_ -> 1).build();

    assertThat(exact.inputTokens(LlmRequest.builder().user("hello").build(), model))
        .isEqualTo(tokens);
  }

  @Test
  void extraInputTokensAreAddedAsGivenWithinTheLargestFigure() {
    assertThat(added(ask().extraInputTokens(1234), "claude")).isEqualTo(1234);
    assertThat(DEFAULT.inputTokens(LlmRequest.builder().build(), "claude")).isZero();
    assertThat(DEFAULT.inputTokens(ask().extraInputTokens(1_000_000_000_000L).build(), "claude"))
        .isEqualTo(1_000_000_000_000L);
  }

  @ParameterizedTest
  @ValueSource(strings = {"gpt-4o", "claude-sonnet-4-5", "gemini-2.0-flash", "gemini-3", "qwen3"})
  void everyPartCounts(String model) {
    String text = "It will rain in the afternoon. ".repeat(10);

    assertThat(
            List.of(
                ask().system(text),
                ask().assistant(Block.toolCall("1", "weather", text)),
                ask().user(Block.toolResult("1", text)),
                ask().message(Message.of(Message.Role.USER, "").withName(text)),
                ask().tool(ToolDefinition.of("weather", text, "")),
                ask().tool(ToolDefinition.of("weather", "", SCHEMA.replace("any", text)))))
        .allSatisfy(request -> assertThat(added(request, model)).isBetween(60L, 700L));
    assertThat(added(ask().tool(ToolDefinition.ofBuiltIn("web_search")), model)).isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {"gpt-4o", "claude-sonnet-4-5", "gemini-2.0-flash", "gemini-3"})
  void aSchemasLayoutChangesNothing(String model) {
    String spread =
        SCHEMA.replace("{", "{\r\n\t").replace(",", " ,\n    ").replace("\":{", "\" : {");

    assertThat(added(ask().tool(ToolDefinition.of("weather", "The forecast", spread)), model))
        .isEqualTo(added(ask().tool(TOOL), model));
    assertThat(added(ask().responseSchema(spread), model))
        .isEqualTo(added(ask().responseSchema(SCHEMA), model));
  }

  @Test
  void aResponseSchemaCounts() {
    assertThat(added(ask().responseSchema(SCHEMA), "gpt-4o")).isBetween(30L, 55L);
    assertThat(added(ask().responseSchema(SCHEMA), "claude")).isGreaterThan(150);
  }

  @Test
  void manyLargeToolsAreSampled() {
    ToolDefinition large = ToolDefinition.of("large", "", "[" + (SCHEMA + ",").repeat(30) + "0]");
    LlmRequest.Builder many = ask();
    for (int i = 0; i < 100; i++) {
      many.tool(large);
    }

    assertThat(added(many, "gemini-3"))
        .isCloseTo(100 * added(ask().tool(large), "gemini-3"), withinPercentage(10));
  }

  @Test
  void claudesHiddenToolPromptDependsOnTheChoice() {
    String model = "claude-sonnet-4-5";
    long auto = added(ask().tool(TOOL), model);

    assertThat(auto).isBetween(496L + 40, 496L + 100);
    assertThat(added(ask().tool(TOOL).param("tool_choice", Map.of("type", "auto")), model))
        .isEqualTo(auto);
    assertThat(
            List.of(
                ask().param("tool_choice", "required"),
                ask().param("tool_choice", Map.of("type", "tool", "name", "weather")),
                ask().param("toolConfig", Map.of("toolChoice", Map.of("any", Map.of())))))
        .allSatisfy(forced -> assertThat(added(forced.tool(TOOL), model)).isEqualTo(auto + 92));
    assertThat(added(ask().param("thinking", Map.of("type", "enabled")), model)).isEqualTo(29);
  }

  @Test
  void reasoningModelsHaveALongerToolPromptOnChatCompletions() {
    assertThat(added(ask().tool(TOOL), "gpt-5"))
        .isEqualTo(added(ask().tool(TOOL).param("max_output_tokens", 5), "gpt-5") + 78);
  }

  @Test
  void theLongestOfTheUsersPrefixesWins() {
    TokenEstimator estimator =
        TokenEstimator.builder()
            .charsPerToken("Text", 10)
            .charsPerToken("text-embedding-3", 2)
            .textCounter("text-embedding-3-large", _ -> 7)
            .textCounter(_ -> 9)
            .build();
    LlmRequest request = LlmRequest.builder().user("x".repeat(1000)).build();

    assertThat(estimator.inputTokens(request, "text-embedding-ada-002")).isEqualTo(100);
    assertThat(estimator.inputTokens(request, "openai/TEXT-embedding-3-small")).isEqualTo(500);
    assertThat(estimator.inputTokens(request, "text-embedding-3-large")).isEqualTo(7);
    assertThat(estimator.inputTokens(request, "gpt-4o")).isEqualTo(9 + 7);
  }

  @Test
  void aCounterSeesLongTextWholeAndMayFail() {
    LlmRequest request = LlmRequest.builder().user("word ".repeat(100_000)).build();
    TokenEstimator counting = TokenEstimator.builder().textCounter(String::length).build();
    TokenEstimator failing = TokenEstimator.builder().textCounter(Long::parseLong).build();

    assertThat(counting.inputTokens(request, "gpt-4o")).isEqualTo(500_007);
    assertThat(failing.inputTokens(request, "gpt-4o"))
        .isEqualTo(DEFAULT.inputTokens(request, "gpt-4o"));
  }

  @Test
  void opaqueBlocksCostWhatTheUserSays() {
    TokenEstimator estimator =
        TokenEstimator.builder().opaqueBlockTokens(100).opaqueBlockTokens("IMAGE", 7).build();
    LlmRequest request =
        LlmRequest.builder()
            .user(
                Block.opaque("image"),
                Block.opaque("hologram"),
                Block.opaque(Block.Opaque.SIGNATURE, MediaSource.base64("AAAA")))
            .build();

    assertThat(estimator.inputTokens(request, "gpt-4o")).isEqualTo(107 + 7);
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, -1, Double.NaN, Double.POSITIVE_INFINITY})
  void aRatioMustBeFiniteAndAboveZero(double ratio) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TokenEstimator.builder().charsPerToken("acme", ratio))
        .withMessage("charsPerToken of acme is " + ratio + ", but must be finite and above 0");
  }
}
