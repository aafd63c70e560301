package dev.llmbulkhead.wire;

import static dev.llmbulkhead.wire.Replies.json;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.sun.management.ThreadMXBean;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.dedup.RequestKey;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LargeRequestsTest {
  private static final Endpoint CHAT = Endpoint.of(WireFormat.OPENAI_CHAT);
  private static final String SETTINGS = "'model':'m','max_tokens':7,'stream':true";
  private static final String LINE = "The quick brown fox.\\n";

  @ParameterizedTest
  @ValueSource(ints = {130, 5000})
  void aDeepBodyIsAdmittedByItsModel(int depth) {
    WireRequest call = CHAT.read(nested(depth, 1));

    assertSettingsWereFound(call);
    assertThat(keyOf(call)).isEqualTo(keyOf(CHAT.read(nested(depth, 1))));
    assertThat(keyOf(call)).isNotEqualTo(keyOf(CHAT.read(nested(depth, 2))));
  }

  private static long costOfFile(String part, byte[] file, UnaryOperator<String> spelling) {
    String data = spelling.apply(Base64.getEncoder().encodeToString(file));
    String body = "{\"messages\":[{\"content\":[" + part.formatted(data) + "]}]}";
    RequestReader reader = Endpoint.of(WireFormat.OPENAI_CHAT).newReader(-1);
    byte[] bytes = body.getBytes(UTF_8);
    for (int at = 0; at < bytes.length; at += 4093) {
      reader.write(bytes, at, Math.min(4093, bytes.length - at));
    }
    return TokenEstimator.modelAware().inputTokens(reader.finish().request(), "gemini-2.0-flash");
  }

  @Test
  void aPdfTooLargeToKeepStillHasAllItsPages() {
    byte[] scan = new byte[1_200_000];
    new Random(1).nextBytes(scan);
    String image =
        "1 0 obj<</Subtype/Image>>stream\n" + new String(scan, ISO_8859_1) + "\nendstream endobj\n";
    byte[] pdf =
        ("%PDF-1.4\n" + image + "2 0 obj<</Type/Pages/Count 321>>endobj\n").getBytes(ISO_8859_1);
    String part = "{\"type\":\"file\",\"file\":{\"file_data\":\"%s\"}}";

    for (UnaryOperator<String> spelling :
        List.<UnaryOperator<String>>of(
            data -> "data:application/pdf;base64," + data,
            data -> data.replace('+', '-').replace('/', '_'),
            data -> data.replace("/", "\\/").replace("+", "\\u002B"),
            data -> data.replaceAll(".{76}", "$0\\\\r\\\\n"))) {
      assertThat(costOfFile(part, pdf, spelling)).isEqualTo(321 * 258);
    }
  }

  @Test
  void aRecordingTooLargeToKeepStillHasItsWholeLength() {
    ByteBuffer wav = ByteBuffer.allocate(100 * 32_000).order(ByteOrder.LITTLE_ENDIAN);
    wav.put("RIFF....WAVEfmt ".getBytes(ISO_8859_1)).putInt(28, 32_000);
    String part = "{\"type\":\"input_audio\",\"input_audio\":{\"data\":\"%s\"}}";
    assertThat(costOfFile(part, wav.array(), data -> data)).isEqualTo(100 * 32);
  }

  @Test
  void anUnreadableBodyKeepsTheModelThatCameBeforeItsFault() {
    byte[] body = json("{'model':'m','a':" + "[".repeat(1_000_000));
    assertThatThrownBy(() -> CHAT.read(body)).hasMessageEndingWith("nested more than 10000 deep");
    assertThat(CHAT.readOrEstimate(body).request().model()).contains("m");
  }

  @Test
  void aHundredMegabytesPassThroughAFew() {
    byte[] piece = json(LINE.repeat(5000));
    long before = allocatedBytes();

    RequestReader reader = CHAT.newReader(-1);
    reader.write(json("{'messages':[{'role':'user','content':'"));
    for (int i = 0; i < 1000; i++) {
      reader.write(piece);
    }
    reader.write(json("'}]," + SETTINGS + "}"));
    WireRequest call = reader.finish();

    assertThat(allocatedBytes() - before).isLessThan(20 << 20);
    assertSettingsWereFound(call);
    assertThat(naiveTokens(call)).isCloseTo(21 * 5_000_000 / 4, withinPercentage(1));
  }

  @Test
  void whatIsLeftOutStillCountsAndStillTellsRequestsApart() {
    String message = "{'role':'user','content':'" + "é and more. ".repeat(20) + "'},";
    for (String start :
        List.of(
            "{'messages':[{'content':'" + "x".repeat(4_800_000),
            "{'messages':[" + message.repeat(20_000) + "{'content':'",
            "{'prompt':[" + "1,".repeat(1_200_000) + "{'text':'")) {
      byte[] body = json(start + "a'}]," + SETTINGS + "}");
      WireRequest call = CHAT.read(body);

      assertSettingsWereFound(call);
      assertThat(call.request().textLength()).isLessThan(1_600_000);
      assertThat(naiveTokens(call)).isCloseTo(1_200_000, withinPercentage(10));
      assertThat(keyOf(inPieces(body))).isEqualTo(keyOf(call));
      assertThat(keyOf(CHAT.read(json(start + "b'}]," + SETTINGS + "}"))))
          .isNotEqualTo(keyOf(call));
    }
  }

  @Test
  void theTailOfAnImageIsNoText() {
    String url = "data:image/png;base64," + "A".repeat(3_000_000);
    String content = "{'type':'image_url','image_url':{'url':'" + url + "'}}";
    LlmRequest request =
        CHAT.read(json("{'messages':[{'content':[" + content + "," + content + "]}]}")).request();
    assertThat(request.extraInputTokens()).isZero();
    assertThat(request.messages().getFirst().blocks()).hasSize(2);
  }

  @Test
  void readingAllocatesLittleMoreThanTheText() {
    byte[] body = json("{" + SETTINGS + ",'messages':[{'content':'" + LINE.repeat(5000) + "'}]}");
    long least = Long.MAX_VALUE;
    for (int i = 0; i < 20; i++) {
      long before = allocatedBytes();
      assertSettingsWereFound(CHAT.read(body));
      least = Math.min(least, allocatedBytes() - before);
    }
    assertThat(least).isLessThan(body.length * 5L / 4);
  }

  @Test
  void aRequestWithoutItsPromptKeepsItsSettingsAndSharesNoKey() {
    WireRequest bare =
        CHAT.read(json("{" + SETTINGS + ",'n':3,'prompt':'a'}"))
            .withoutPrompt(Replies.PLAIN_LIMITS);
    assertSettingsWereFound(bare);
    assertThat(bare.request().choices()).isEqualTo(3);
    assertThat(bare.request().textLength()).isZero();
    assertThat(RequestKey.of(bare.request())).isNull();
  }

  private static WireRequest inPieces(byte[] body) {
    var random = new Random(1);
    RequestReader reader = CHAT.newReader(-1);
    for (int at = 0; at < body.length; ) {
      int length = Math.min(body.length - at, random.nextInt(20_000));
      ByteBuffer piece = ByteBuffer.wrap(body, at, length);
      reader.write(random.nextBoolean() ? piece.slice() : piece.asReadOnlyBuffer());
      at += length;
    }
    return reader.finish();
  }

  private static void assertSettingsWereFound(WireRequest call) {
    assertThat(call.request().model()).contains("m");
    assertThat(call.request().maxTokens()).hasValue(7);
    assertThat(call.streams()).isTrue();
  }

  private static RequestKey keyOf(WireRequest call) {
    RequestKey key = RequestKey.of(call.request());
    assertThat(key).isNotNull();
    return key;
  }

  private static long naiveTokens(WireRequest call) {
    return TokenEstimator.naive().inputTokens(call.request(), "m");
  }

  private static byte[] nested(int depth, int leaf) {
    return json("{'a':" + "[".repeat(depth) + leaf + "]".repeat(depth) + "," + SETTINGS + "}");
  }

  private static long allocatedBytes() {
    return ((ThreadMXBean) ManagementFactory.getThreadMXBean()).getCurrentThreadAllocatedBytes();
  }

  @Test
  void aWaitingPromptIsDigestedOnlyWhereThatIsOfUse() {
    byte[] body = json("{'messages':[{'role':'user','content':'" + "word ".repeat(2_000) + "'}]}");
    Limits routed = LlmBulkhead.builder("m", 1).deployment("a", Deployment.of()).build().limits();
    Limits forecast =
        LlmBulkhead.builder("m", 1).quota(Quota.anthropic().requestsPerMinute(9)).build().limits();
    WireRequest chat = CHAT.read(body);
    WireRequest claude = Endpoint.of(WireFormat.ANTHROPIC_MESSAGES).read(body);

    assertThat(chat.withoutPrompt(Replies.PLAIN_LIMITS).request().prefixes().size()).isZero();
    assertThat(
            List.of(
                chat.withoutPrompt(routed),
                chat.withoutPrompt(forecast),
                claude.withoutPrompt(Replies.PLAIN_LIMITS)))
        .allMatch(bare -> bare.request().prefixes().size() > 0);
  }
}
