package dev.llmbulkhead.wire;

import static dev.llmbulkhead.wire.Replies.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.llmbulkhead.estimate.TokenEstimator;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Wherever a format puts text, the estimate counts it once. */
class EstimatesOfFormatsTest {
  /** Each of these twenty words is one token of o200k, with the space before it. */
  private static final String PROSE =
      " the ship will leave the port before noon if the wind holds and all the cargo is safe on board"
          .repeat(20);

  private static final long PROSE_TOKENS = 400;

  /** What stands in the samples' system prompt, tool call, tool result and tool description. */
  private static final List<String> PLACES = List.of("Be brief", "Oslo", "rain", "Looks up");

  private static final Map<WireFormat, String> BODIES =
      Map.of(
          WireFormat.OPENAI_CHAT, SampleBodies.CHAT,
          WireFormat.OPENAI_RESPONSES, SampleBodies.RESPONSES,
          WireFormat.OPENAI_EMBEDDINGS, "{'input':['Oslo','rain']}",
          WireFormat.ANTHROPIC_MESSAGES, SampleBodies.ANTHROPIC,
          WireFormat.GEMINI, SampleBodies.GEMINI,
          WireFormat.BEDROCK_CONVERSE, SampleBodies.CONVERSE,
          WireFormat.OLLAMA, "{'system':'Be brief','prompt':'Oslo'}",
          WireFormat.OTHER, "{'prompt':'Oslo'}",
          WireFormat.OTHER_EMBEDDINGS, "{'texts':['Oslo','rain']}");

  @ParameterizedTest
  @EnumSource
  void textAddsItsTokens(WireFormat format) {
    String body = BODIES.get(format);

    assertThat(PLACES.stream().filter(body::contains))
        .isNotEmpty()
        .allSatisfy(
            place ->
                assertThat(
                        estimate(format, body.replace(place, place + PROSE))
                            - estimate(format, body))
                    .as(place)
                    .isCloseTo(PROSE_TOKENS, withinPercentage(10)));
  }

  private static long estimate(WireFormat format, String body) {
    return TokenEstimator.modelAware()
        .inputTokens(Endpoint.of(format).read(json(body)).request(), "gpt-4o");
  }

  @Test
  void onlyThisTurnsReasoningIsCounted() {
    String thought = "{'role':'assistant','content':'Yes','reasoning_content':'" + PROSE + "'}";
    String prompt = "{'role':'user','content':'Why?'}";
    String body = "{'messages':[%s,%s]}";

    assertThat(
            estimate(WireFormat.OPENAI_CHAT, body.formatted(prompt, thought))
                - estimate(WireFormat.OPENAI_CHAT, body.formatted(thought, prompt)))
        .isCloseTo(PROSE_TOKENS, withinPercentage(10));
  }

  @Test
  void vertexAiChargesNothingForThoughtSignatures() {
    byte[] body =
        json(
            "{'contents':[{'role':'model','parts':[{'thoughtSignature':'"
                + "A".repeat(4_000)
                + "'}]}]}");
    ToLongFunction<String> under =
        path ->
            TokenEstimator.modelAware()
                .inputTokens(
                    Endpoint.of("POST", URI.create(path + "/models/gemini-3:generateContent"))
                        .orElseThrow()
                        .read(body)
                        .request(),
                    "gemini-3");

    assertThat(under.applyAsLong("/v1beta")).isGreaterThan(500);
    assertThat(under.applyAsLong("/v1/projects/p/locations/l/publishers/google")).isLessThan(10);
  }
}
