package dev.llmbulkhead.wire;

import static dev.llmbulkhead.wire.Replies.json;
import static dev.llmbulkhead.wire.Replies.reader;
import static dev.llmbulkhead.wire.Replies.sse;
import static dev.llmbulkhead.wire.WireFormat.ANTHROPIC_MESSAGES;
import static dev.llmbulkhead.wire.WireFormat.BEDROCK_CONVERSE;
import static dev.llmbulkhead.wire.WireFormat.GEMINI;
import static dev.llmbulkhead.wire.WireFormat.OLLAMA;
import static dev.llmbulkhead.wire.WireFormat.OPENAI_CHAT;
import static dev.llmbulkhead.wire.WireFormat.OPENAI_EMBEDDINGS;
import static dev.llmbulkhead.wire.WireFormat.OPENAI_RESPONSES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.wire.Replies.Outcome;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.zip.DeflaterOutputStream;
import org.junit.jupiter.api.Test;

class ReplyReaderTest {
  private static final TokenUsage USED = TokenUsage.of(10, 4);
  private static final String DELTA = "{'choices':[{'delta':{'content':'12345678'}}],'usage':null}";
  private static final String FINISH = "{'choices':[{'delta':{},'finish_reason':'stop'}]}";
  private static final String USAGE = "{'usage':{'prompt_tokens':10,'completion_tokens':4}}";
  private static final String CHAT = sse(DELTA, FINISH, USAGE, "[DONE]");
  private static final String START =
      "{'type':'message_start','message':{'usage':{'input_tokens':3,'cache_read_input_tokens':5,"
          + "'cache_creation_input_tokens':2,'output_tokens':1}}}";
  private static final String TEXT = "{'type':'content_block_delta','delta':{'text':'12345678'}}";
  private static final String STOP = "{'type':'message_stop'}";

  @Test
  void eventsMayBeWrittenInAnyLegalWay() {
    for (String body :
        List.of(
            CHAT,
            CHAT.replace("\n", "\r\n"),
            CHAT.replace("\n", "\r"),
            CHAT.replace("data: ", "data:"),
            CHAT.replace("data: ", ": ping {\nid: 1\nevent: chunk\nretry: 5\ndata: "),
            CHAT.replace("'usage':", "'usage':\ndata: "),
            CHAT.replace("\n\n", "\n"),
            CHAT.strip(),
            "\ufeff" + CHAT,
            sse(DELTA, FINISH, USAGE))) {
      assertThat(play(OPENAI_CHAT, body).finalUsage()).as(body).contains(USED);
    }
  }

  @Test
  void aBadEventCostsOnlyItself() {
    for (String bad :
        List.of("{'a':", "{'a':'open", "nonsense", "]", "[DO", "", "12", "[".repeat(2000))) {
      assertThat(play(OPENAI_CHAT, sse(DELTA, bad) + CHAT).finalUsage()).as(bad).contains(USED);
    }
  }

  @Test
  void theOpeningOutputDoesNotBecomeFinalByBeingCarriedOver() {
    for (String usage : List.of("{'output_tokens':null}", "{'input_tokens':4}")) {
      String delta = "{'type':'message_delta','usage':" + usage + "}";
      Outcome outcome = play(ANTHROPIC_MESSAGES, sse(START, TEXT, delta, STOP));
      assertThat(outcome.finalUsage()).as(usage).isEmpty();
      assertThat(outcome.usage().output()).isEqualTo(3);
    }
  }

  @Test
  void aZeroInALaterEventUndoesNoFigure() {
    String start = "{'type':'message_start','message':{'usage':{'input_tokens':5000%s}}}";
    String last = "{'type':'message_delta','usage':{'input_tokens':0,'output_tokens':4%s}}";
    String cached = ",'cache_read_input_tokens':200";
    assertThat(
            play(ANTHROPIC_MESSAGES, sse(start.formatted(""), TEXT, last.formatted(""), STOP))
                .finalUsage())
        .contains(TokenUsage.of(5000, 4));
    for (String again : List.of(cached, "", ",'cache_read_input_tokens':0")) {
      String stream = sse(start.formatted(cached), TEXT, last.formatted(again), STOP);
      assertThat(play(ANTHROPIC_MESSAGES, stream).finalUsage())
          .contains(TokenUsage.of(5200, 4).withCache(200, 0));
    }
    for (String later :
        List.of(
            "'prompt_tokens':0,'completion_tokens':4,'total_tokens':4",
            "'prompt_tokens':0,'completion_tokens':4,'total_tokens':14",
            "'prompt_tokens':10,'completion_tokens':0")) {
      assertThat(play(OPENAI_CHAT, sse(USAGE, "{'usage':{" + later + "}}", "[DONE]")).finalUsage())
          .contains(USED);
    }
    String gemini =
        sse(
            "{'usageMetadata':{'promptTokenCount':10}}",
            "{'candidates':[{'finishReason':'STOP'}],'usageMetadata':{'totalTokenCount':14}}");
    assertThat(play(GEMINI, gemini).finalUsage()).contains(USED);
    assertThat(play(OLLAMA, "{'prompt_eval_count':10}\n{'done':true,'eval_count':4}").finalUsage())
        .contains(USED);
  }

  @Test
  void usageMayStandInsideTheLastChoice() {
    String last = "{'choices':[" + USAGE + "]}";
    assertThat(play(OPENAI_CHAT, sse(DELTA, last, "[DONE]")).finalUsage()).contains(USED);
  }

  @Test
  void estimatedOutputNeverPassesForTheProvidersFigures() {
    Outcome outcome = play(OPENAI_CHAT, sse(DELTA, DELTA, DELTA, FINISH, "[DONE]"));
    assertThat(outcome.endedNormally()).isTrue();
    assertThat(outcome.usage()).isEqualTo(TokenUsage.of(0, 6));
    assertThat(outcome.finalUsage()).isEmpty();
    assertThat(play(ANTHROPIC_MESSAGES, sse(START, TEXT, STOP)).finalUsage()).isEmpty();
    assertThat(play(OPENAI_CHAT, sse(USAGE, DELTA, FINISH, "[DONE]")).finalUsage()).isEmpty();
  }

  @Test
  void aCutReplyDidNotEndNormally() {
    assertThat(play(OPENAI_CHAT, sse(DELTA, USAGE)).endedNormally()).isFalse();
    assertThat(play(OPENAI_CHAT, USAGE.substring(0, USAGE.length() - 1)).endedNormally()).isFalse();
    assertThat(play(OPENAI_CHAT, "").endedNormally()).isFalse();
    assertThat(play(ANTHROPIC_MESSAGES, sse(START, TEXT)).endedNormally()).isFalse();
  }

  @Test
  void closingAfterTheSentinelIsANormalEndButNotBefore() {
    ReplyReader whole = reader(OPENAI_CHAT);
    whole.accept(json(CHAT));
    whole.close();
    assertThat(whole.finalUsage()).contains(USED);

    ReplyReader cancelled = reader(OPENAI_CHAT);
    cancelled.accept(json(sse(DELTA, FINISH)));
    cancelled.close();
    cancelled.accept(json(CHAT));
    cancelled.end();
    assertThat(cancelled.endedNormally()).isFalse();
    assertThat(cancelled.usage()).isEqualTo(TokenUsage.of(0, 2));
  }

  @Test
  void anthropicUsageRunsAndThenOverwritesOnlyWhatIsPresent() {
    ReplyReader reader = reader(ANTHROPIC_MESSAGES);
    reader.accept(json(sse(START, "{'type':'ping'}", TEXT)));
    assertThat(reader.usage()).isEqualTo(TokenUsage.of(10, 3).withCache(5, 2));
    reader.accept(
        json(
            sse("{'type':'message_delta','usage':{'input_tokens':null,'output_tokens':2}}", STOP)));
    assertThat(reader.finalUsage()).contains(TokenUsage.of(10, 2).withCache(5, 2));
  }

  @Test
  void anthropicIterationsOtherThanMessagesAreAdded() {
    String body =
        """
        {'usage':{'input_tokens':1,'output_tokens':2,'output_tokens_details':{'thinking_tokens':1},
          'iterations':[{'type':'message','input_tokens':1,'output_tokens':2},
          {'type':'compaction','input_tokens':10,'cache_read_input_tokens':100,'output_tokens':20}]}}
        """;
    assertThat(play(ANTHROPIC_MESSAGES, body).finalUsage())
        .contains(new TokenUsage(111, 22, 100, 0, 1));
  }

  @Test
  void cacheWritesThatAreKeptForAnHourAreToldApart() {
    TokenUsage expected = TokenUsage.of(100, 4).withCache(0, 90).withHourCacheWrite(60);
    String anthropic =
        sse(
            "{'type':'message_start','message':{'usage':{'input_tokens':10,"
                + "'cache_creation_input_tokens':90,'cache_creation':"
                + "{'ephemeral_5m_input_tokens':30,'ephemeral_1h_input_tokens':60}}}}",
            "{'type':'message_delta','usage':{'cache_creation_input_tokens':90,'output_tokens':4}}",
            STOP);
    String bedrock =
        """
        {'stopReason':'end_turn','usage':{'inputTokens':10,'outputTokens':4,'cacheWriteInputTokens':90,
          'cacheDetails':[{'ttl':'1h','inputTokens':60},{'ttl':'5m','inputTokens':30}]}}
        """;

    assertThat(play(ANTHROPIC_MESSAGES, anthropic).finalUsage()).contains(expected);
    assertThat(play(BEDROCK_CONVERSE, bedrock).finalUsage()).contains(expected);
  }

  @Test
  void usageIsReadOnlyAtItsExactPath() {
    String body =
        """
        {'tool_usage':{'usage':{'input_tokens':1}},'usage':{'input_tokens':10,'output_tokens':4,
          'input_tokens_details':{'cached_tokens':6},'output_tokens_details':{'reasoning_tokens':3}},
         'metadata':{'usage':{'input_tokens':2},'error':{'code':'x'}},'error':null}
        """;
    assertThat(play(OPENAI_RESPONSES, body).finalUsage()).contains(new TokenUsage(10, 4, 6, 0, 3));
  }

  @Test
  void oddFiguresAreMendedOrIgnored() {
    assertThat(usage("'prompt_tokens':35,'completion_tokens':12,'total_tokens':109"))
        .isEqualTo(TokenUsage.of(35, 74));
    assertThat(usage("'prompt_tokens':'10','completion_tokens':4.0")).isEqualTo(USED);
    assertThat(usage("'prompt_tokens':10,'completion_tokens':-1")).isEqualTo(TokenUsage.of(10, 0));
    assertThat(usage("'prompt_tokens':1e30,'completion_tokens':NaN"))
        .isEqualTo(TokenUsage.of(0, 0));
    assertThat(play(OPENAI_EMBEDDINGS, "{'usage':{'total_tokens':7}}").finalUsage())
        .contains(TokenUsage.of(7, 0));
  }

  @Test
  void aBackgroundResponseHasNoUsage() {
    assertThat(play(OPENAI_RESPONSES, "{'status':'queued','usage':null}").finalUsage()).isEmpty();
  }

  @Test
  void geminisLastUsageWinsInEventsAndInAnArray() {
    String first =
        "{'candidates':[{'content':{'parts':[{'text':'a'}]}}],'usageMetadata':{'promptTokenCount':169}}";
    String last =
        """
        {'candidates':[{'finishReason':'STOP'}],'usageMetadata':{'promptTokenCount':79,\
        'toolUsePromptTokenCount':1,'candidatesTokenCount':5,'thoughtsTokenCount':7}}\
        """;
    TokenUsage used = TokenUsage.of(80, 12).withReasoning(7);
    assertThat(play(GEMINI, sse(first, last)).finalUsage()).contains(used);
    assertThat(play(GEMINI, "[" + first + "\n,\r\n\n" + last + "\n]").finalUsage()).contains(used);
    assertThat(play(GEMINI, "[" + first).endedNormally()).isFalse();
    assertThat(play(GEMINI, sse(first)).endedNormally()).isFalse();
  }

  @Test
  void ollamaEndsAtItsDoneLine() {
    String text = "{'message':{'content':'12345678'},'done':false}\n";
    assertThat(
            play(OLLAMA, text + "{'done':true,'prompt_eval_count':10,'eval_count':4}\n")
                .finalUsage())
        .contains(USED);
    assertThat(play(OLLAMA, text).endedNormally()).isFalse();
    assertThat(play(OLLAMA, text + "{'error':'no memory'}\n").error()).contains("error");
  }

  @Test
  void errorsAfterASuccessSurface() {
    assertFails(
        play(
            ANTHROPIC_MESSAGES,
            sse(START)
                + "event: error\n"
                + sse("{'type':'error','error':{'type':'overloaded_error'}}")),
        "overloaded_error",
        Feedback.overloaded());
    assertFails(
        play(
            OPENAI_RESPONSES,
            sse("{'type':'response.failed','response':{'error':{'code':'rate_limit_exceeded'}}}")),
        "rate_limit_exceeded",
        Feedback.throttled());
    assertFails(
        play(OPENAI_RESPONSES, sse("{'type':'error','code':'server_is_overloaded','message':'m'}")),
        "server_is_overloaded",
        Feedback.overloaded());
    assertFails(
        play(OPENAI_CHAT, sse(DELTA, "{'choices':[],'error':{'code':429}}", USAGE, "[DONE]")),
        "429",
        Feedback.throttled());
    assertFails(
        play(
            GEMINI,
            sse("{'candidates':[]}")
                + "{\n 'error': {\n  'code': 503, 'status': 'UNAVAILABLE'\n }\n}\n"),
        "UNAVAILABLE",
        Feedback.overloaded());
    assertThat(play(OPENAI_CHAT, "event: error\ndata: it broke\n\n" + CHAT).error())
        .contains("error");
  }

  @Test
  void longStringsAreCountedButNotHeld() {
    for (String unit : List.of("a", "é", "語", "😀", "\\\\", "\\'", "\\u00e9", "\\ud83d\\ude00")) {
      for (String shift : List.of("", "x", "xx", "xxx")) {
        String delta = DELTA.replace("12345678", shift + unit.repeat(9000));
        assertThat(play(OPENAI_CHAT, sse(delta)).usage().output())
            .as(unit)
            .isBetween(2250L, 13_000L);
      }
    }
    String huge = "{'choices':[{'message':{'content':'" + "a".repeat(400_000) + "'}}]}";
    assertThat(play(OPENAI_CHAT, huge).usage().output()).isEqualTo(100_000);
  }

  @Test
  void compressedBodiesAreRead() throws IOException {
    byte[] gzip = Replies.gzip(json(CHAT));
    byte[] headerWithEveryPart =
        HexFormat.of().parseHex("1f8b081e000000000003" + "0200ffff" + "6100" + "6200" + "0000");
    var deflated = new ByteArrayOutputStream();
    try (var out = new DeflaterOutputStream(deflated)) {
      out.write(json(CHAT));
    }
    for (byte[] body :
        List.of(
            gzip,
            join(headerWithEveryPart, Arrays.copyOfRange(gzip, 10, gzip.length)),
            join(Replies.gzip(json(CHAT.substring(0, 30))), Replies.gzip(json(CHAT.substring(30)))),
            deflated.toByteArray())) {
      assertThat(play(OPENAI_CHAT, body).finalUsage()).contains(USED);
    }
  }

  @Test
  void bedrocksBinaryStreamsAreRead() {
    byte[] delta = message(":event-type", "contentBlockDelta", "{'delta':{'text':'12345678'}}");
    byte[] stop = message(":event-type", "messageStop", "{'stopReason':'end_turn'}");
    byte[] usage =
        message(
            ":event-type",
            "metadata",
            "{'usage':{'inputTokens':4,'cacheReadInputTokens':6,'outputTokens':4}}");
    assertThat(play(BEDROCK_CONVERSE, join(delta, stop, usage)).finalUsage())
        .contains(USED.withCache(6, 0));
    assertFails(
        play(
            BEDROCK_CONVERSE,
            join(delta, message(":exception-type", "throttlingException", "{'message':'m'}"))),
        "throttlingException",
        Feedback.throttled());

    String wrapped = "{'bytes':'" + Base64.getEncoder().encodeToString(json(START)) + "'}";
    assertThat(play(ANTHROPIC_MESSAGES, message(":event-type", "chunk", wrapped)).usage().input())
        .isEqualTo(10);
  }

  @Test
  void aBufferIsLeftAsItWas() {
    byte[] body = json(sse(DELTA).repeat(200) + CHAT);
    ByteBuffer buffer =
        ByteBuffer.allocateDirect(body.length + 2).put((byte) 0).put(body).flip().position(1);
    ReplyReader reader = reader(OPENAI_CHAT);
    reader.accept(buffer);
    assertThat(reader.finalUsage()).contains(USED);
    assertThat(buffer).isEqualTo(ByteBuffer.wrap(body));
  }

  private static void assertFails(Outcome outcome, String code, Feedback verdict) {
    assertThat(outcome.error()).contains(code);
    assertThat(outcome.endedNormally()).isFalse();
    assertThat(outcome.finalUsage()).isEmpty();
    assertThat(outcome.feedback()).endsWith(verdict);
  }

  private static TokenUsage usage(String members) {
    return play(OPENAI_CHAT, "{'usage':{" + members + "}}").usage();
  }

  private static Outcome play(WireFormat format, String body) {
    return play(format, json(body));
  }

  /** Plays a body whole and byte by byte, which must come to the same. */
  private static Outcome play(WireFormat format, byte[] body) {
    Outcome whole = Replies.play(reader(format), body, () -> body.length);
    assertThat(Replies.play(reader(format), body, () -> 1)).isEqualTo(whole);
    return whole;
  }

  /** Returns a message of an AWS event stream, with one string header and blank checksums. */
  static byte[] message(String header, String value, String payload) {
    int headerBytes = 1 + header.length() + 3 + value.length();
    int length = 12 + headerBytes + payload.length() + 4;
    ByteBuffer message = ByteBuffer.allocate(length).putInt(length).putInt(headerBytes).putInt(0);
    message.put((byte) header.length()).put(header.getBytes(UTF_8));
    message.put((byte) 7).putShort((short) value.length()).put(value.getBytes(UTF_8));
    return message.put(json(payload)).array();
  }

  private static byte[] join(byte[]... parts) {
    var all = new ByteArrayOutputStream();
    Arrays.stream(parts).forEach(all::writeBytes);
    return all.toByteArray();
  }
}
