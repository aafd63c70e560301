package dev.llmbulkhead.wire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.TokenUsage;
import java.net.URI;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a call is priced by when its reply states no usage: its model, and an estimate. */
class UnstatedUsageTest {
  private static final String TWENTY_TOKENS = "four".repeat(20);

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'model':'gpt-5-mini' | `` | 788
          'model':'openai/o3','max_completion_tokens':500 | `` | 500
          'model':'chat-prod' | gpt-5-2025-08-07 | 788
          'model':'gpt-5.1','reasoning_effort':'high' | `` | 788
          'model':'gpt-5.1' | `` | 20
          'model':'gpt-5','reasoning_effort':'minimal' | `` | 20
          'model':'gpt-5-chat-latest' | `` | 20
          'model':'gpt-4o' | `` | 20
          'model':'gpt-oss-120b','reasoning_effort':'high' | `` | 20
          """)
  void reasoningThatAStreamHidesIsCountedAtItsEnd(String settings, String served, long output) {
    WireRequest sent =
        Endpoint.of("POST", URI.create("/v1/chat/completions"))
            .orElseThrow()
            .read(Replies.json("{" + settings + ",'messages':[{'role':'user','content':'Hi'}]}"));
    String event =
        "{'model':'%s','choices':[{'delta':{'content':'%s'}}]}".formatted(served, TWENTY_TOKENS);

    for (WireRequest request : List.of(sent, sent.withoutPrompt(Replies.PLAIN_LIMITS))) {
      ReplyReader reply = request.readReply(200, Map.of());
      reply.accept(Replies.json(Replies.sse(event)));
      assertThat(reply.usage().output()).isEqualTo(20);
      reply.end();
      assertThat(reply.usage().output()).isEqualTo(output);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          /v1/chat/completions | {'choices':[{'message':{'content':'$'}}]} | {'choices':[{'delta':{'content':'$'}}]}
          /v1/completions | {'choices':[{'text':'$'}]} | {'choices':[{'text':'$'}]}
          /v1/responses | {'output':[{'content':[{'text':'$'}]}]} | {'type':'response.output_text.delta','delta':'$'}
          /v1/messages | {'content':[{'thinking':'$'}]} | {'delta':{'partial_json':'$'}}
          /models/m:generateContent | {'candidates':[{'content':{'parts':[{'text':'$'}]}}]} | {'candidates':[{'content':{'parts':[{'text':'$'}]}}]}
          /model/m/converse | {'output':{'message':{'content':[{'reasoningContent':{'reasoningText':{'text':'$'}}}]}}} | {'delta':{'text':'$'}}
          /api/chat | {'message':{'content':'$'},'done':true} | {'message':{'content':'$'}}
          /model/nova/invoke | {'output':{'message':{'content':[{'text':'$'}]}}} | {'contentBlockDelta':{'delta':{'text':'$'}}}
          /model/titan/invoke | {'results':[{'outputText':'$'}]} | {'outputText':'$'}
          /model/llama/invoke | {'generation':'$'} | {'generation':'$'}
          /model/mistral/invoke | {'choices':[{'message':{'content':'$'}}]} | {'outputs':[{'text':'$'}]}
          /v2/chat | {'message':{'content':[{'text':'$'}]}} | {'delta':{'message':{'content':{'text':'$'}}}}
          /generate | {'generated_text':'$'} | {'token':{'text':'$'}}
          """)
  void theOutputOfAPlainReplyAndOfACutStreamIsEstimated(String path, String reply, String event) {
    ReplyReader plain = Replies.call(path).readReply(200, Map.of());
    plain.accept(Replies.json(reply.replace("$", TWENTY_TOKENS)));
    plain.end();
    ReplyReader cut = Replies.call(path).readReply(200, Map.of());
    cut.accept(Replies.json(Replies.sse(event, event, event).replace("$", TWENTY_TOKENS)));
    cut.close();

    assertThat(plain.usage()).isEqualTo(TokenUsage.of(0, 20));
    assertThat(cut.usage()).isEqualTo(TokenUsage.of(0, 60));
    assertThat(List.of(plain, cut)).allMatch(reader -> reader.finalUsage().isEmpty());
  }

  @ParameterizedTest
  @CsvSource({
    "/v1/chat/completions, in-body",
    "/v1/responses, in-body",
    "/v1/embeddings, in-body",
    "/v1/messages, in-body",
    "/api/chat, in-body",
    "/v2/chat, in-body",
    "/v2/rerank, in-body",
    "/openai/deployments/east/chat/completions, east",
    "/v1beta/models/gemini-2.5-pro:streamGenerateContent, gemini-2.5-pro",
    "/v1/publishers/anthropic/models/claude-opus-4@20250514:rawPredict, claude-opus-4@20250514",
    "/model/us.amazon.nova-pro-v1%3A0/converse, us.amazon.nova-pro-v1:0",
    "/model/arn%3Aaws%3Abedrock%3A%3A%3Aprofile%2Fp/invoke, arn:aws:bedrock:::profile/p"
  })
  void theModelIsThePathsOrElseTheBodys(String path, String model) {
    Endpoint endpoint = Endpoint.of("POST", URI.create(path)).orElseThrow();
    WireRequest whole = endpoint.read(Replies.json("{'messages':[],'model':'in-body'}"));
    WireRequest broken = endpoint.readOrEstimate(Replies.json("{'model':'in-body','messages':["));

    assertThat(List.of(whole, whole.withoutPrompt(Replies.PLAIN_LIMITS), broken))
        .allSatisfy(call -> assertThat(call.request().model()).contains(model));
  }
}
