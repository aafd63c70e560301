package dev.llmbulkhead.wire;

import static dev.llmbulkhead.wire.WireFormat.ANTHROPIC_MESSAGES;
import static dev.llmbulkhead.wire.WireFormat.BEDROCK_CONVERSE;
import static dev.llmbulkhead.wire.WireFormat.GEMINI;
import static dev.llmbulkhead.wire.WireFormat.OLLAMA;
import static dev.llmbulkhead.wire.WireFormat.OPENAI_CHAT;
import static dev.llmbulkhead.wire.WireFormat.OPENAI_EMBEDDINGS;
import static dev.llmbulkhead.wire.WireFormat.OPENAI_RESPONSES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.dedup.RequestKey;
import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.Message.Role;
import dev.llmbulkhead.request.ToolDefinition;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RequestBodiesTest {
  private static final String SCHEMA = "{\"type\":\"object\"}";
  private static final ToolDefinition WEATHER = ToolDefinition.of("weather", "Looks up", SCHEMA);
  private static final Block CALL = Block.toolCall("c1", "weather", "{\"city\":\"Oslo\"}");
  private static final Block RESULT = Block.toolResult("c1", "rain");
  private static final Block.Opaque IMAGE = Block.image(MediaSource.base64("AAAA"));

  @Test
  void chat() {
    LlmRequest request = read(OPENAI_CHAT, SampleBodies.CHAT);
    assertThat(request.messages())
        .containsExactly(
            Message.of(Role.DEVELOPER, "Be brief"),
            Message.of(
                    Role.USER,
                    Block.text("Look"),
                    Block.image(MediaSource.url("data:image/png;base64,AAAA")).withDetail("low"),
                    Block.audio(MediaSource.base64("BBBB")),
                    Block.document(MediaSource.id("f1")))
                .withName("ann"),
            Message.of(Role.ASSISTANT, CALL),
            Message.of(Role.TOOL, RESULT));
    assertToolSchemaAndCap(request);
    assertThat(request.choices()).isEqualTo(3);
  }

  @Test
  void completionsGenerateForEachPrompt() {
    LlmRequest request = read(OPENAI_CHAT, "{'prompt':['ab','c'],'n':2}");
    assertThat(request.textLength()).isEqualTo(3);
    assertThat(request.choices()).isEqualTo(4);
    assertThat(read(OPENAI_CHAT, "{'prompt':[1,2,3]}").choices()).isOne();
  }

  @Test
  void responses() {
    LlmRequest request = read(OPENAI_RESPONSES, SampleBodies.RESPONSES);
    assertThat(request.system()).containsExactly(Block.text("Be brief"));
    assertThat(blocks(request))
        .containsExactly(
            Block.text("Look"),
            Block.image(MediaSource.id("f1")).withDetail("high"),
            Block.opaque("encrypted", MediaSource.base64("EEEE")),
            CALL,
            RESULT,
            Block.text("ls"));
    assertToolSchemaAndCap(request);
    assertThat(blocks(read(OPENAI_RESPONSES, "{'input':'Hi'}"))).containsExactly(Block.text("Hi"));
  }

  @Test
  void embeddingsTakeTextOrTokenIdsAndGenerateNothing() {
    assertThat(read(OPENAI_EMBEDDINGS, "{'input':'abc'}").textLength()).isEqualTo(3);
    assertThat(read(OPENAI_EMBEDDINGS, "{'input':['abc','de']}").textLength()).isEqualTo(5);
    assertThat(read(OPENAI_EMBEDDINGS, "{'input':[7,8]}").extraInputTokens()).isEqualTo(2);
    assertThat(read(OPENAI_EMBEDDINGS, "{'input':[[7,8],[9]]}").extraInputTokens()).isEqualTo(3);
    assertThat(read(OPENAI_EMBEDDINGS, "{'input':'abc'}").maxTokens()).hasValue(0);
  }

  @Test
  void anthropic() {
    LlmRequest request = read(ANTHROPIC_MESSAGES, SampleBodies.ANTHROPIC);
    assertThat(request.system()).containsExactly(Block.text("Be brief"));
    assertThat(blocks(request))
        .containsExactly(
            IMAGE,
            Block.text("Notes"),
            Block.text("plain"),
            Block.text("Hm"),
            Block.opaque("signature", MediaSource.base64("SSSS")),
            CALL,
            RESULT);
    assertToolSchemaAndCap(request);
  }

  @Test
  void anthropicShowsADeferredToolOnlyOnceItIsReferredTo() {
    LlmRequest request =
        read(
            ANTHROPIC_MESSAGES,
            """
            {'tools':[{'name':'a','defer_loading':true},{'name':'b','defer_loading':true},
               {'type':'bash_20250124','name':'bash'}],
             'messages':[{'role':'user','content':[
               {'type':'tool_result','content':[{'type':'tool_reference','tool_name':'b'}]}]}]}
            """);
    assertThat(request.tools())
        .containsExactly(ToolDefinition.of("b", "", ""), ToolDefinition.ofBuiltIn("bash_20250124"));
  }

  @Test
  void geminiInEitherSpelling() {
    String camel = SampleBodies.GEMINI;
    String snake =
        Pattern.compile("(?<=[a-z])[A-Z]")
            .matcher(camel)
            .replaceAll(upper -> "_" + Character.toLowerCase(upper.group().charAt(0)));
    for (String body : List.of(camel, snake)) {
      LlmRequest request = read(GEMINI, body);
      assertThat(request.system()).containsExactly(Block.text("Be brief"));
      assertThat(blocks(request))
          .containsExactly(
              IMAGE,
              Block.video(MediaSource.url("gs://v")),
              Block.opaque("encrypted", MediaSource.base64("SSSS")),
              CALL,
              new Block.ToolResult("", "weather", List.of(Block.text("{\"is\":\"rain\"}"))));
      assertToolSchemaAndCap(request);
      assertThat(request.choices()).isEqualTo(2);
    }
  }

  @Test
  void geminisThoughtsFromBeforeTheLastPromptAreFree() {
    String body =
        "{'contents':[{'role':'model','parts':[{'thoughtSignature':'SSSS'}]},{'parts':[{'text':'Go"
            + " on'}]}]}";
    assertThat(blocks(read(GEMINI, body)))
        .startsWith(Block.opaque("signature", MediaSource.base64("SSSS")));
  }

  @Test
  void converse() {
    LlmRequest request = read(BEDROCK_CONVERSE, SampleBodies.CONVERSE);
    assertThat(request.system()).containsExactly(Block.text("Be brief"));
    assertThat(blocks(request))
        .containsExactly(
            IMAGE,
            Block.document(MediaSource.url("s3://d")).withDetail(Block.Opaque.TEXT_ONLY),
            CALL,
            RESULT);
    assertToolSchemaAndCap(request);
  }

  @Test
  void ollama() {
    byte[] body =
        Replies.json(
            "{'prompt':'Hi','images':['AAAA'],'stream':false,'options':{'num_predict':9}}");
    WireRequest call = Endpoint.of(OLLAMA).read(body);
    assertThat(blocks(call.request())).containsExactly(Block.text("Hi"), IMAGE);
    assertThat(call.request().maxTokens()).hasValue(9);
    assertThat(call.streams()).isFalse();
  }

  @Test
  void typesAndRolesMayBeInAnyCase() {
    String body =
        SampleBodies.RESPONSES
            .replace("'function'", "' Function'")
            .replace("'input_image'", "'INPUT_IMAGE'");
    LlmRequest plain = read(OPENAI_RESPONSES, SampleBodies.RESPONSES);
    assertThat(read(OPENAI_RESPONSES, body).tools()).isEqualTo(plain.tools());
    assertThat(read(OPENAI_RESPONSES, body).messages()).isEqualTo(plain.messages());
    assertThat(read(OPENAI_CHAT, "{'messages':[{'role':'System','content':'a'}]}").messages())
        .containsExactly(Message.of(Role.SYSTEM, "a"));
  }

  @Test
  void encodedDataInAnUnknownPartIsNotText() {
    String part = "{'type':'new','caption':'A cat','blob':'" + "Ab9+".repeat(500) + "'}";
    assertThat(blocks(read(OPENAI_CHAT, "{'messages':[{'content':[" + part + "]}]}")))
        .containsExactly(Block.text("A cat"));
  }

  @Test
  void unknownFieldsAndOtherSpellingsCountTowardsTheKey() {
    assertThat(
            Stream.of(
                    "{'messages':[{'role':'user','content':'a'}]}",
                    "{'messages':[{'role':'user','content':'b'}]}",
                    "{'messages':[{'role':'critic','content':'a'}]}",
                    "{'messages':[{'role':'user','content':'a'}],'new':1}",
                    "{'messages':[{'role':'user','content':'a'}],'new':'1'}",
                    "{'messages':[{'role':'user','content':'a'}],'new':0.1}",
                    "{'messages':[{'role':'user','content':'a'}],'new':0.10000000000000000001}",
                    "{'messages':[{'role':'user','content':'a','new':1}]}",
                    "{'messages':[{'role':'user','content':'a'},7]}",
                    "{'messages':[7,{'role':'user','content':'a'}]}",
                    "{'messages':[{'role':'user','content':['a']}]}",
                    "{'messages':[{'role':'user','content':[{'type':'text','text':'a'}]}]}",
                    "{'messages':[{'role':'user','content':[{'type':'text','text':'a','new':1}]}]}",
                    "{'messages':[{'role':'user','content':'\\ud800'}]}",
                    "{'messages':[{'role':'user','content':'\\ud801'}]}",
                    "{'tools':[{'function':{'parameters':{}}}]}",
                    "{'tools':[{'function':{'parameters':'{}'}}]}",
                    "{'tools':[{'function':{'parameters':{'a':'\\ud800'}}}]}",
                    "{'tools':[{'function':{'parameters':{'a':'\\ud801'}}}]}",
                    "{'tools':[{'function':{'parameters':{},'strict':true}}]}")
                .map(body -> RequestKey.of(read(OPENAI_CHAT, body))))
        .doesNotContainNull()
        .doesNotHaveDuplicates();
  }

  @Test
  void layoutAndOrderOfKeysDoNotCount() {
    String one =
        "{'n':1,'messages':[{'role':'user','content':'é'}],'functions':[{'parameters':{'a':1,'b':2}}]}";
    String other =
        """
        \ufeff{'functions':[{'parameters':{'b': 2, 'a': 1}}],\r
        'messages':[{'content':'\\u00e9','role':'user'}],'n':1}
        """;
    assertThat(RequestKey.of(read(OPENAI_CHAT, other)))
        .isEqualTo(RequestKey.of(read(OPENAI_CHAT, one)));
  }

  private static LlmRequest read(WireFormat format, String body) {
    return Endpoint.of(format).read(Replies.json(body)).request();
  }

  private static List<Block> blocks(LlmRequest request) {
    return request.messages().stream().flatMap(message -> message.blocks().stream()).toList();
  }

  private static void assertToolSchemaAndCap(LlmRequest request) {
    assertThat(request.tools()).containsExactly(WEATHER);
    assertThat(request.responseSchema()).contains(SCHEMA);
    assertThat(request.maxTokens()).hasValue(50);
  }
}
