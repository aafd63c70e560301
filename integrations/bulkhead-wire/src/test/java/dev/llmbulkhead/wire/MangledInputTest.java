package dev.llmbulkhead.wire;

import static dev.llmbulkhead.wire.Replies.json;
import static dev.llmbulkhead.wire.Replies.sse;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.dedup.RequestKey;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.wire.Replies.Outcome;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

class MangledInputTest {
  private static final Map<WireFormat, String> REQUESTS =
      Map.of(
          WireFormat.OPENAI_CHAT, SampleBodies.CHAT,
          WireFormat.OPENAI_RESPONSES, SampleBodies.RESPONSES,
          WireFormat.OPENAI_EMBEDDINGS, "{'model':'m','input':['a',[1,2]]}",
          WireFormat.ANTHROPIC_MESSAGES, SampleBodies.ANTHROPIC,
          WireFormat.GEMINI, SampleBodies.GEMINI,
          WireFormat.BEDROCK_CONVERSE, SampleBodies.CONVERSE,
          WireFormat.OLLAMA, "{'system':'s','prompt':'p','images':['AAAA'],'context':[1]}",
          WireFormat.OTHER,
              "{'prompt':['p',1],'n_predict':5,'messages':[{'content':[{'text':'a'}]}]}",
          WireFormat.OTHER_EMBEDDINGS, "{'requests':[{'content':{'parts':[{'text':'a'}]}}]}");

  /** Something for every format to read. */
  private static final String EVENT =
      """
      {'choices':[{'delta':{'content':'é\\n😀'},'finish_reason':'stop'}],'delta':{'text':'a'},\
      'usage':{'input_tokens':9,'output_tokens':2.0,'inputTokens':9,'iterations':[{}]},\
      'usageMetadata':{'promptTokenCount':9},'prompt_eval_count':9,'error':null}\
      """;

  private static final String ERROR =
      """
      {'error':{'code':429,'message':'on tokens per min (TPM): Limit 9, Used 8. Try again in 1m2s.',\
      'details':[{'retryDelay':'3.5s','violations':[{'quotaId':'PerMinute','quotaValue':'7'}]}]}}\
      """;

  private static final List<byte[]> REPLIES =
      List.of(
          json(EVENT),
          json(ERROR),
          json("[" + EVENT + ",\r\n" + ERROR + "]"),
          json(EVENT + "\n" + EVENT + "\n"),
          json(sse(EVENT, EVENT, "[DONE]")),
          json(sse(EVENT) + "event: error\r\n" + sse(ERROR)),
          ReplyReaderTest.message(":exception-type", "throttlingException", ERROR));

  private static final Map<String, String> HEADERS =
      Map.of(
          "date", "Mon, 01 Jun 2026 10:00:00 GMT",
          "retry-after-ms", "999999999999999999.5",
          "x-ratelimit-limit-tokens", "999999999999999999",
          "x-ratelimit-reset-tokens", "20m52.666s",
          "anthropic-ratelimit-requests-limit", "50",
          "anthropic-ratelimit-requests-reset", "2026-06-01T10:00:15Z");

  private static final List<String> ODD_VALUES =
      List.of(
          "null",
          "''",
          "' '",
          "'a'",
          "-1",
          "1e300",
          "true",
          "[]",
          "{}",
          "[[]]",
          "[null,{}]",
          "{'type':'text'}");

  @Property(tries = 1500, seed = "1")
  void anyRequestBodyIsAdmissibleAndUntouched(@ForAll WireFormat format, @ForAll Random random) {
    byte[] body = mangle(json(REQUESTS.get(format)), random);
    byte[] before = body.clone();

    WireRequest call = Endpoint.of(format).readOrEstimate(body);

    assertThat(body).isEqualTo(before);
    assertThat(TokenEstimator.modelAware().inputTokens(call.request(), "gpt-4o")).isNotNegative();
    if (!call.parsed()) {
      assertThat(call.request().extraInputTokens()).isEqualTo(Math.ceilDiv(body.length, 4));
    }
  }

  @Property(tries = 70, seed = "2")
  void valuesOfTheWrongTypeAreReadAndStillCountTowardsTheKey(
      @ForAll WireFormat format, @ForAll Random random) {
    Map<RequestKey, JsonNode> bodies = new HashMap<>();
    JsonNode sample = Recording.JSON.readTree(json(REQUESTS.get(format)));
    for (int i = 0; i < 100; i++) {
      JsonNode body = sample.deepCopy();
      for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
        replaceOneValue(body, random);
      }
      WireRequest call = Endpoint.of(format).read(Recording.JSON.writeValueAsBytes(body));
      RequestKey key = RequestKey.of(call.request());
      assertThat(key).isNotNull();
      assertThat(bodies.computeIfAbsent(key, _ -> body)).isEqualTo(body);
    }
  }

  @Property(tries = 4000, seed = "3")
  void anyReplyIsReadAlikeHoweverItIsCutAndIsUntouched(
      @ForAll WireFormat format, @ForAll Random random) {
    byte[] body = mangle(pick(REPLIES, random), random);
    byte[] before = body.clone();
    int status = pick(List.of(200, 200, 429, 503), random);
    WireRequest call = Endpoint.of(format).estimate(0);

    Outcome whole = Replies.play(call.readReply(status, Map.of()), body, () -> body.length);
    Outcome cut = Replies.play(call.readReply(status, Map.of()), body, () -> random.nextInt(9));

    assertThat(body).isEqualTo(before);
    assertThat(cut).as("%s", Arrays.toString(body)).isEqualTo(whole);
    assertThat(whole.endedNormally() && whole.error().isPresent()).isFalse();
    assertThat(whole.error().isPresent() || status == 200).isTrue();
  }

  @Property(tries = 1000, seed = "4")
  void mangledGzipStillGivesTheVerdictOfItsStatus(@ForAll Random random) {
    byte[] body = mangle(Replies.gzip(json(ERROR)), random);
    ReplyReader reader = Endpoint.of(WireFormat.GEMINI).estimate(0).readReply(429, Map.of());
    assertThat(Replies.play(reader, body, () -> random.nextInt(50)).feedback().getLast())
        .isInstanceOf(Feedback.Throttled.class);
  }

  @Property(tries = 300, seed = "5")
  void aTruncatedStreamNeverGivesFinalUsageItHasNotSeen(@ForAll Random random) {
    String usage = "{'usage':{'prompt_tokens':123,'completion_tokens':456}}";
    byte[] body =
        json(
            sse("{'choices':[{'delta':{'content':'a'},'finish_reason':'stop'}]}", usage, "[DONE]"));
    int length = random.nextInt(body.length + 1);
    Outcome outcome =
        Replies.play(Replies.reader(WireFormat.OPENAI_CHAT), Arrays.copyOf(body, length), () -> 7);
    boolean usageArrived = length >= body.length - "\n\ndata: [DONE]\n\n".length();
    assertThat(outcome.finalUsage().map(u -> u.total()).orElse(0L))
        .isEqualTo(usageArrived ? 579 : 0);
  }

  @Property(tries = 2000, seed = "6")
  void mangledHeadersNeverGiveANegativeWait(@ForAll Random random) {
    Map<String, List<String>> headers = new HashMap<>();
    HEADERS.keySet().stream()
        .sorted()
        .filter(_ -> random.nextInt(4) > 0)
        .forEach(
            name ->
                headers.put(
                    name,
                    List.of(new String(mangle(json(HEADERS.get(name)), random), ISO_8859_1))));

    List<Feedback> feedback =
        Endpoint.of(WireFormat.OPENAI_CHAT).estimate(0).feedback(429, headers, new byte[0]);

    var verdict = (Feedback.Throttled) feedback.getLast();
    assertThat(verdict.retryAfter() != null && verdict.retryAfter().isNegative()).isFalse();
    assertThat(feedback)
        .noneMatch(
            f -> f instanceof Feedback.Limit l && l.reset() != null && l.reset().isNegative());
  }

  /** Drops, repeats, replaces or cuts off a few stretches. */
  private static byte[] mangle(byte[] original, Random random) {
    byte[] bytes = original;
    for (int changes = random.nextInt(4); changes > 0 && bytes.length > 0; changes--) {
      int at = random.nextInt(bytes.length);
      int end = Math.min(bytes.length, at + 1 + random.nextInt(random.nextBoolean() ? 2 : 20));
      var out = new ByteArrayOutputStream();
      out.write(bytes, 0, at);
      switch (random.nextInt(5)) {
        case 0 -> end = bytes.length;
        case 1 -> out.write(random.nextInt(256));
        case 2 -> out.write("{}[]\"\\:,\r\n-9e.".charAt(random.nextInt(14)));
        case 3 -> {
          out.write(bytes, at, end - at);
          end = at;
        }
        default -> {}
      }
      out.write(bytes, end, bytes.length - end);
      bytes = out.toByteArray();
    }
    return bytes;
  }

  private static void replaceOneValue(JsonNode body, Random random) {
    List<JsonNode> containers = new ArrayList<>(List.of(body));
    for (int i = 0; i < containers.size(); i++) {
      containers
          .get(i)
          .valueStream()
          .filter(n -> n.isContainer() && !n.isEmpty())
          .forEach(containers::add);
    }
    JsonNode odd = Recording.JSON.readTree(json(pick(ODD_VALUES, random)));
    JsonNode container = pick(containers, random);
    if (container instanceof ObjectNode object) {
      object.set(
          random.nextInt(5) == 0 ? "new" : pick(List.copyOf(object.propertyNames()), random), odd);
    } else {
      ((ArrayNode) container).set(random.nextInt(container.size()), odd);
    }
  }

  private static <T> T pick(List<T> choices, Random random) {
    return choices.get(random.nextInt(choices.size()));
  }
}
