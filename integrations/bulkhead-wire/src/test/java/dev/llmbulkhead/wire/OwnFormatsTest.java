package dev.llmbulkhead.wire;

import static dev.llmbulkhead.wire.Replies.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.TokenUsage;
import java.net.URI;
import java.util.Base64;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Models that keep a format of their own. Each prompt has 5 chars, and each reply used 10 + 4. */
class OwnFormatsTest {
  private static final TokenUsage USED = TokenUsage.of(10, 4);

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          /model/arn%3Aprofile%2Fa/invoke | {'anthropic_version':'1','max_tokens':7,'messages':[{'content':'Hello'}]} \
            | {'usage':{'input_tokens':10,'output_tokens':4}}
          /model/amazon.nova-pro/invoke | {'system':[{'text':'He'}],'messages':[{'content':[{'text':'llo'}]}],'inferenceConfig':{'max_new_tokens':7}} \
            | {'usage':{'inputTokens':10,'outputTokens':4,'totalTokens':14}}
          /model/amazon.titan-text/invoke | {'inputText':'Hello','textGenerationConfig':{'maxTokenCount':7}} \
            | {'inputTextTokenCount':10,'results':[{'tokenCount':4,'outputText':'Hi'}]}
          /model/meta.llama3/invoke | {'prompt':'Hello','max_gen_len':7} \
            | {'generation':'Hi','prompt_token_count':10,'generation_token_count':4}
          /model/openai.gpt-oss/invoke | {'messages':[{'content':'Hello'}],'max_completion_tokens':7} \
            | {'usage':{'prompt_tokens':10,'completion_tokens':4}}
          /v1/publishers/mistralai/models/c:rawPredict | {'prompt':'Hel','suffix':'lo','max_tokens':7} \
            | {'usage':{'prompt_tokens':10,'completion_tokens':4}}
          /completion | {'prompt':'Hello','n_predict':7} \
            | {'content':'Hi','stop':true,'tokens_evaluated':10,'tokens_predicted':4}
          /v2/chat | {'messages':[{'content':'Hello'}],'max_tokens':7} \
            | {'usage':{'tokens':{'input_tokens':10,'output_tokens':4}}}
          /api/chat | {'messages':[{'role':'user','content':'Hel','thinking':'lo'}],'stream':false,'options':{'num_predict':7}} \
            | {'message':{'content':'Hi'},'done':true,'prompt_eval_count':10,'eval_count':4}
          """)
  void thePromptTheCapAndTheUsageAreFound(String path, String request, String reply) {
    WireRequest call = read(path, request);
    assertThat(call.request().textLength()).isEqualTo(5);
    assertThat(call.request().maxTokens()).hasValue(7);
    assertThat(Replies.play(call.readReply(200, Map.of()), json(reply), () -> 9).finalUsage())
        .contains(USED);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          /v1beta/models/e:embedContent | {'content':{'parts':[{'text':'Hello'}]}}
          /v1beta/models/e:batchEmbedContents | {'requests':[{'model':'models/e','content':{'role':'user','parts':[{'text':'Hello'}]}}]}
          /v1/models/text-embedding:predict | {'instances':[{'content':'Hel'},{'content':'lo'}]}
          /model/amazon.titan-embed/invoke | {'inputText':'Hello'}
          /model/cohere.embed/invoke | {'texts':['Hel','lo'],'input_type':'search_query'}
          /v1/rerank | {'query':'He','documents':['l','lo']}
          """)
  void embeddingsReserveNoOutput(String path, String request) {
    WireRequest call = read(path, request);
    assertThat(call.request().textLength()).isEqualTo(5);
    assertThat(call.request().maxTokens()).hasValue(0);
  }

  @Test
  void bedrockStatesAnyModelsUsageInItsHeadersOrItsLastEvent() {
    WireRequest call = read("/model/new.model/invoke", "{}");
    var headers =
        Replies.headers(
            "X-Amzn-Bedrock-Input-Token-Count:10", "x-amzn-bedrock-output-token-count:4");
    assertThat(
            Replies.play(call.readReply(200, headers), json("{'text':'Hi'}"), () -> 9).finalUsage())
        .contains(USED);

    ReplyReader stream = call.readReply(200, Map.of());
    stream.accept(chunk("{'outputText':'12345678'}"));
    assertThat(stream.usage()).isEqualTo(TokenUsage.of(0, 2));
    stream.accept(
        chunk("{'amazon-bedrock-invocationMetrics':{'inputTokenCount':10,'outputTokenCount':4}}"));
    stream.end();
    assertThat(stream.finalUsage()).contains(USED);
  }

  @Test
  void deepSeekKeepsAPlainReplyAliveWithBlankLines() {
    ReplyReader reply = read("/chat/completions", "{}").readReply(200, Map.of());
    reply.accept(
        json(
            "\n\n\n"
                + "{'usage':{'prompt_tokens':10,'completion_tokens':4,'prompt_cache_hit_tokens':6}}"));
    assertThat(reply.finalUsage()).contains(USED.withCache(6, 0));
  }

  private static byte[] chunk(String event) {
    String wrapped = "{'bytes':'" + Base64.getEncoder().encodeToString(json(event)) + "'}";
    return ReplyReaderTest.message(":event-type", "chunk", wrapped);
  }

  private static WireRequest read(String path, String body) {
    return Endpoint.of("POST", URI.create(path)).orElseThrow().read(json(body));
  }
}
