package dev.llmbulkhead.wire;

import static dev.llmbulkhead.wire.Replies.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.dedup.RequestKey;
import java.net.URI;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class EndpointTest {
  private static final Endpoint CHAT = Endpoint.of(WireFormat.OPENAI_CHAT);

  @ParameterizedTest
  @CsvSource({
    "/v1/chat/completions, OPENAI_CHAT, body, false",
    "chat/completions, OPENAI_CHAT, body, false",
    "/v1beta/openai/chat/completions/, OPENAI_CHAT, body, false",
    "/v1/completions, OPENAI_CHAT, body, false",
    "/openai/deployments/mine/chat/completions?api-version=1, OPENAI_CHAT, mine, false",
    "/openai/deployments/mine/embeddings, OPENAI_EMBEDDINGS, mine, false",
    "/openai/v1/responses, OPENAI_RESPONSES, body, false",
    "/v1/messages?beta=true, ANTHROPIC_MESSAGES, body, false",
    "/v1beta/models/gemini-3:generateContent, GEMINI, gemini-3, false",
    "/v1beta/models/gemini-3%3AstreamGenerateContent?alt=sse, GEMINI, gemini-3, true",
    "/v1/projects/p/locations/l/publishers/anthropic/models/claude@1:rawPredict,"
        + " ANTHROPIC_MESSAGES, claude@1, false",
    "/v1/publishers/anthropic/models/claude:streamRawPredict, ANTHROPIC_MESSAGES, claude, true",
    "/model/us.anthropic.claude-v1%3A0/converse, BEDROCK_CONVERSE, us.anthropic.claude-v1:0, false",
    "/model/arn%3Aaws%3Aprofile%2Fabc/converse-stream, BEDROCK_CONVERSE, arn:aws:profile/abc, true",
    "/model/anthropic.claude/invoke-with-response-stream, ANTHROPIC_MESSAGES, anthropic.claude,"
        + " true",
    "/model/arn%3Aaws%3Aprofile%2Fabc/invoke, OTHER, arn:aws:profile/abc, false",
    "/model/amazon.nova-pro-v1%3A0/invoke-with-response-stream, OTHER, amazon.nova-pro-v1:0, true",
    "/model/amazon.titan-embed-text/invoke, OTHER_EMBEDDINGS, amazon.titan-embed-text, false",
    "/v1/publishers/mistralai/models/codestral:streamRawPredict, OPENAI_CHAT, codestral, true",
    "/v1/publishers/ai21/models/jamba:rawPredict, OTHER, jamba, false",
    "/v1beta/models/gemini-embedding:embedContent, OTHER_EMBEDDINGS, gemini-embedding, false",
    "/v1beta/models/e:batchEmbedContents, OTHER_EMBEDDINGS, e, false",
    "/v1/publishers/google/models/text-embedding:predict, OTHER_EMBEDDINGS, text-embedding, false",
    "/completion, OTHER, body, false",
    "/generate_stream, OTHER, body, true",
    "/v2/chat, OTHER, body, false",
    "/v1/rerank, OTHER_EMBEDDINGS, body, false",
    "/beta/chat/completions, OPENAI_CHAT, body, false",
    "/api/chat, OLLAMA, body, true",
    "/api/embed, OPENAI_EMBEDDINGS, body, false"
  })
  void pathTellsFormatModelAndStreaming(
      String path, WireFormat format, String model, boolean streams) {
    WireRequest call =
        Endpoint.of("post", URI.create(path)).orElseThrow().read(json("{'model':'body'}"));
    assertThat(call.endpoint().format()).isEqualTo(format);
    assertThat(call.request().model()).contains(model);
    assertThat(call.streams()).isEqualTo(streams);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/v1/messages/count_tokens",
        "/v1/messages/batches",
        "/v1/threads/t1/messages",
        "/v1/responses/input_tokens",
        "/v1/responses/resp_1",
        "/v1/responses/resp_1/cancel",
        "/v1/chat/completions/chatcmpl-1",
        "/v1beta/models/gemini-3:countTokens",
        "/v1/publishers/anthropic/models/count-tokens:rawPredict",
        "/model/m/count-tokens",
        "/v1/models/fraud:predict",
        "/reports/7/generate",
        "/api/pull",
        "/v1/files?next=/v1/messages",
        "/",
        "",
        "urn:v1:messages"
      })
  void lookAlikesRunNoModel(String path) {
    assertThat(Endpoint.of("POST", URI.create(path))).isEmpty();
  }

  @Test
  void onlyAPostRunsAModel() {
    assertThat(Endpoint.of("GET", URI.create("/v1/chat/completions"))).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "``|is empty",
        "['secret']|is not a JSON object",
        "{'a':secret}|is not valid JSON at line 1, column",
        "{'a':'secret|is not valid JSON",
        "{'a':[1,|is not valid JSON",
        "{}{'secret':1}|goes on after its JSON object",
        "{'secret':1e99999999999}|holds a number or a name that is too long"
      })
  void refusalNamesTheFaultAndQuotesNothing(String body, String fault) {
    assertThatThrownBy(() -> CHAT.read(json(body)))
        .isInstanceOf(UnreadableBodyException.class)
        .hasMessageStartingWith("the OPENAI_CHAT request body " + fault)
        .hasMessageNotContaining("secret")
        .hasNoCause();
  }

  @Test
  void unreadableBodyIsEstimatedFromItsSizeAndNeverShared() {
    WireRequest call = CHAT.readOrEstimate(json("x".repeat(401)));
    assertThat(call.parsed()).isFalse();
    assertThat(call.request().extraInputTokens()).isEqualTo(101);
    assertThat(RequestKey.of(call.request())).isNull();
    assertThat(CHAT.estimate(-1).request().extraInputTokens()).isZero();
    assertThat(Endpoint.of(WireFormat.OPENAI_EMBEDDINGS).estimate(8).request().maxTokens())
        .isEqualTo(OptionalLong.of(0));
  }
}
