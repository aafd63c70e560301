package dev.llmbulkhead.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.StateId;
import dev.llmbulkhead.request.StateId.Kind;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The state that requests name, and that replies create. */
class ServerStateTest {
  private static WireRequest read(WireFormat format, String body) {
    return Endpoint.of(format).read(body.replace('\'', '"').getBytes(UTF_8));
  }

  private static ReplyReader reply(WireFormat format, int status, String body) {
    ReplyReader reply = read(format, "{}").readReply(status, Map.of());
    reply.accept(body.replace('\'', '"').getBytes(UTF_8));
    return reply;
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          OPENAI_RESPONSES | RESPONSE | {'previous_response_id':'x'}
          OPENAI_RESPONSES | CONVERSATION | {'conversation':'x','previous_response_id':null}
          OPENAI_RESPONSES | CONVERSATION | {'conversation':{'id':'x'}}
          OPENAI_RESPONSES | PROMPT | {'prompt':{'id':'x','version':'2'}}
          OPENAI_RESPONSES | ITEM | {'input':[{'type':'item_reference','id':'x'}]}
          OPENAI_RESPONSES | ITEM | {'input':[{'type':'reasoning','id':'x','summary':[]}]}
          OPENAI_RESPONSES | FILE | {'input':[{'content':[{'type':'input_file','file_id':'x'}]}]}
          OPENAI_RESPONSES | TOOL_STATE | {'tools':[{'type':'code_interpreter','container':'x'}]}
          OPENAI_RESPONSES | TOOL_STATE | {'tools':[{'type':'file_search','vector_store_ids':['x']}]}
          OPENAI_CHAT | FILE | {'messages':[{'content':[{'type':'file','file':{'file_id':'x'}}]}]}
          ANTHROPIC_MESSAGES | TOOL_STATE | {'container':'x'}
          ANTHROPIC_MESSAGES | TOOL_STATE | {'messages':[{'content':[{'type':'container_upload','file_id':'x'}]}]}
          GEMINI | PROMPT | {'cachedContent':'x'}
          """)
  void aRequestNamesItsStateEvenWithoutItsPrompt(WireFormat format, Kind kind, String body) {
    WireRequest wire = read(format, body);
    assertThat(wire.request().references()).containsExactly(new StateId(kind, "x"));
    assertThat(wire.withoutPrompt(Replies.PLAIN_LIMITS).request().references())
        .containsExactly(new StateId(kind, "x"));
  }

  @Test
  void aPublicUrlAndACompletionsPromptAreNoState() {
    String body =
        "{'prompt':'x','messages':[{'content':[{'type':'image_url','image_url':'https://a/b'}]}]}";
    assertThat(read(WireFormat.OPENAI_CHAT, body).request().references()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          OPENAI_CHAT | {'id':'chatcmpl-1','model':'m'}
          OPENAI_EMBEDDINGS | {'model':'m'}
          ANTHROPIC_MESSAGES | {'id':'msg_1','model':'m'}
          ANTHROPIC_MESSAGES | {'type':'message_start','message':{'model':'m'}}
          GEMINI | {'modelVersion':'m'}
          """)
  void aReplyNamesItsModelOnce(WireFormat format, String body) {
    ReplyReader reply = reply(format, 200, body);
    assertThat(reply.takeServed()).contains(Feedback.served("m"));
    assertThat(reply.takeServed()).isEmpty();
    assertThat(reply(format, 400, body).takeServed()).isEmpty();
  }

  @Test
  void aStreamGivesItsIdsAsTheyCome() {
    ReplyReader reply = reply(WireFormat.OPENAI_RESPONSES, 200, "");
    reply.acceptEvent(null, "{\"response\":{\"id\":\"r\",\"model\":\"m\"}}");
    assertThat(reply.takeServed()).contains(Feedback.served("m", StateId.response("r")));
    reply.acceptEvent(null, "{\"item\":{\"id\":\"i\"}}");
    reply.acceptEvent(null, "{\"response\":{\"id\":\"r\",\"model\":\"m\"}}");
    assertThat(reply.takeServed()).contains(Feedback.served("m", new StateId(Kind.ITEM, "i")));
  }

  @Test
  void encryptedReasoningHasTheSameIdComingAndGoing() {
    String item = "{'type':'reasoning','id':'a','encrypted_content':'" + "g".repeat(20_000) + "'}";
    StateId named =
        read(WireFormat.OPENAI_RESPONSES, "{'input':[" + item + "]}")
            .request()
            .references()
            .getFirst();
    ReplyReader reply =
        reply(WireFormat.OPENAI_RESPONSES, 200, "{'output':[" + item + ",{'id':'b'}]}");
    assertThat(reply.takeServed().orElseThrow().created())
        .containsExactlyInAnyOrder(named, new StateId(Kind.ITEM, "a"), new StateId(Kind.ITEM, "b"));
  }
}
