package dev.llmbulkhead.dedup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSize;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.Message.Role;
import dev.llmbulkhead.request.ToolDefinition;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RequestKeyTest {
  private enum Effort {
    LOW,
    HIGH
  }

  private enum Detail {
    LOW
  }

  record Point(int x) {}

  record Offset(int x) {}

  record Holder(Object value) {}

  private static final class Secretive {}

  @Test
  void equalRequestsShareAKey() {
    UnaryOperator<LlmRequest.Builder> fill =
        b -> b.model("m").system("s").user("é—x").maxTokens(5).param("p", new byte[] {1});
    assertThat(key(fill)).isEqualTo(key(fill)).hasSameHashCodeAs(key(fill));
  }

  @Test
  void everyPartOfARequestCounts() {
    assertAllDiffer(
        key(b -> b),
        key(b -> b.model("a")),
        key(b -> b.system("a")),
        key(b -> b.system("")),
        key(b -> b.user("a")),
        key(b -> b.assistant("a")),
        key(b -> b.message(Message.of(Role.SYSTEM, "a"))),
        key(b -> b.message(Message.of(Role.USER, "a").withName("a"))),
        key(b -> b.responseSchema("a")),
        key(b -> b.responseSchema("")),
        key(b -> b.maxTokens(0)),
        key(b -> b.maxTokens(2)),
        key(b -> b.choices(2)),
        key(b -> b.extraInputTokens(2)),
        key(b -> b.tool(ToolDefinition.of("a", "", ""))),
        key(b -> b.tool(ToolDefinition.of("", "a", ""))),
        key(b -> b.tool(ToolDefinition.of("", "", "a"))),
        key(b -> b.tool(ToolDefinition.ofBuiltIn("a"))),
        key(b -> b.param("a", null)),
        key(b -> b.param("temperature", 0.1)),
        key(b -> b.param("temperature", 0.2)));
  }

  @Test
  void everyPartOfABlockCounts() {
    Block.Opaque image = Block.image(MediaSource.id("a"));
    assertAllDiffer(
        Stream.of(
                Block.text("a"),
                Block.toolCall("a", "", ""),
                Block.toolCall("", "a", ""),
                Block.toolCall("", "", "a"),
                Block.toolResult("a", ""),
                Block.toolResult("", "a"),
                new Block.ToolResult("", "a", List.of(Block.text(""))),
                image,
                image.withDetail("low"),
                image.withSize(MediaSize.pixels(1, 2)),
                image.withSize(MediaSize.pixels(1, 1)),
                image.withSize(MediaSize.pixels(2, 1)),
                image.withSize(MediaSize.pages(1)),
                image.withSize(MediaSize.pages(2)),
                image.withSize(MediaSize.duration(Duration.ofNanos(1))),
                image.withSize(MediaSize.duration(Duration.ofSeconds(1))),
                Block.audio(MediaSource.id("a")),
                Block.image(MediaSource.id("b")),
                Block.image(MediaSource.base64("a")),
                Block.image(MediaSource.bytes(new byte[] {'a'})),
                Block.image(MediaSource.bytes(new byte[] {'b'})))
            .map(block -> key(b -> b.user(block)))
            .toArray(RequestKey[]::new));
  }

  @Test
  void fieldBoundariesCount() {
    assertAllDiffer(
        key(b -> b.user("ab")),
        key(b -> b.user("a").user("b")),
        key(b -> b.user("b").user("a")),
        key(b -> b.user("ab").user("")),
        key(b -> b.user(Block.text("a"), Block.text("b"))),
        key(b -> b.system("a").user("b")),
        key(b -> b.param("a", "bc")),
        key(b -> b.param("ab", "c")),
        param(List.of(List.of("a"), "b")),
        param(List.of(List.of("a", "b"))),
        param(Map.of("a", Map.of("b", 1), "c", 2)),
        param(Map.of("a", Map.of("b", 1, "c", 2))));
  }

  @Test
  void typesCount() {
    assertAllDiffer(
        Stream.of(
                null,
                "null",
                true,
                false,
                "true",
                1,
                1L,
                (short) 1,
                (byte) 1,
                1f,
                1d,
                "1",
                0d,
                -0d,
                Double.NaN,
                "NaN",
                -1,
                -1L,
                BigInteger.ONE,
                BigDecimal.ONE,
                new BigDecimal("1.0"),
                Effort.LOW,
                Effort.HIGH,
                Detail.LOW,
                "LOW",
                "LOW".getBytes(UTF_8),
                "TE9X",
                new byte[] {1},
                List.of((byte) 1),
                List.of(),
                Map.of(),
                "",
                new Point(1),
                new Point(2),
                new Offset(1),
                Map.of("x", 1))
            .map(RequestKeyTest::param)
            .toArray(RequestKey[]::new));
  }

  @Test
  void binaryDataThatIsNotValidTextCounts() {
    assertAllDiffer(param(new byte[] {-1}), param(new byte[] {-2}), param(new byte[] {-1, 0}));
  }

  @Test
  void unpairedSurrogatesCount() {
    assertAllDiffer(
        Stream.of("\ud800", "\ud801", "\udc00", "?", "\ufffd", "\ud800\udc00", "\udc00\ud800")
            .flatMap(
                text ->
                    Stream.of(
                        key(b -> b.user(text)),
                        key(b -> b.user("x".repeat(40) + text)),
                        key(b -> b.param(text, 1)),
                        param(text),
                        RequestKey.ofCustom(text),
                        RequestKey.ofCustom("k", text)))
            .toArray(RequestKey[]::new));
  }

  @Test
  void eachCharOfALongTextCounts() {
    List<RequestKey> keys = new ArrayList<>();
    for (String unit : List.of("a", "я", "plain words and ’", "😀")) {
      String text = unit.repeat(1100 / unit.length());
      keys.add(RequestKey.ofCustom(text));
      for (int i = 0; i < text.length(); i++) {
        for (int flip : new int[] {0x1, 0x100}) {
          char[] chars = text.toCharArray();
          chars[i] = (char) (chars[i] ^ flip);
          keys.add(RequestKey.ofCustom(new String(chars)));
        }
      }
    }
    assertThat(Set.copyOf(keys)).hasSameSizeAs(keys);
  }

  @Test
  void orderOfMapKeysDoesNotCount() {
    var forwards = new LinkedHashMap<String, Object>();
    forwards.put("a", 1);
    forwards.put("b", 2);
    assertThat(key(b -> b.params(forwards).param("c", List.of(forwards))))
        .isEqualTo(
            key(b -> b.param("c", List.of(forwards.reversed())).params(forwards.reversed())));
  }

  @Test
  void laterChangesToParametersDoNotReachTheKey() {
    var list = new ArrayList<>(List.of("a"));
    byte[] bytes = {1};
    var counter = new AtomicLong(1);
    LlmRequest request =
        LlmRequest.builder().param("p", List.of(new Holder(list), bytes, counter)).build();
    RequestKey before = RequestKey.of(request);

    list.add("b");
    bytes[0] = 2;
    counter.set(2);

    assertThat(RequestKey.of(request)).isNotNull().isEqualTo(before);
  }

  @Test
  void anyOtherValueTurnsDedupOffAtAnyDepth() {
    for (Object other :
        List.of(
            new Secretive(),
            'c',
            new int[] {1},
            Set.of(1),
            Optional.empty(),
            Instant.EPOCH,
            new Object(),
            Map.of(1, 2),
            new BigDecimal(1) {},
            new BigInteger("1") {})) {
      assertThat(param(other)).isNull();
      assertThat(param(List.of(Map.of("k", new Holder(other))))).isNull();
    }
  }

  @Test
  void mediaKnownOnlyByItsTypeTurnsDedupOff() {
    Block unknown = Block.opaque("image");
    assertThat(key(b -> b.user(unknown))).isNull();
    assertThat(key(b -> b.system(unknown))).isNull();
    assertThat(key(b -> b.user(new Block.ToolResult("", "", List.of(unknown))))).isNull();
  }

  @Test
  void partitionsAreUnambiguous() {
    LlmRequest request = LlmRequest.builder().user("a").build();
    String[][] partitions = {
      {},
      {null},
      {""},
      {"null"},
      {null, null},
      {"a", null},
      {null, "a"},
      {"a", ""},
      {"", "a"},
      {"a", "b"},
      {"b", "a"},
      {"ab"},
      {"a\0b"},
      {"a:b", "c"},
      {"a", "b:c"}
    };
    assertAllDiffer(
        Arrays.stream(partitions)
            .flatMap(
                p ->
                    Stream.of(
                        RequestKey.of(request, p),
                        RequestKey.ofCustom("a", p),
                        RequestKey.ofCustom("b", p)))
            .toArray(RequestKey[]::new));
    assertThat(RequestKey.ofCustom("a", "t", null)).isEqualTo(RequestKey.ofCustom("a", "t", null));
  }

  @Test
  void holdsOnlyADigest() throws ReflectiveOperationException {
    RequestKey key = key(b -> b.user("secret ".repeat(100)));
    var fields =
        Stream.of(RequestKey.class.getDeclaredFields())
            .filter(field -> !Modifier.isStatic(field.getModifiers()))
            .toList();
    assertThat(fields).hasSize(1);
    fields.getFirst().setAccessible(true);
    assertThat((byte[]) fields.getFirst().get(key)).hasSize(32);
    assertThat(key).hasToString("RequestKey");
  }

  private static RequestKey key(UnaryOperator<LlmRequest.Builder> fill) {
    return RequestKey.of(fill.apply(LlmRequest.builder()).build());
  }

  private static RequestKey param(Object value) {
    return key(b -> b.param("p", value));
  }

  private static void assertAllDiffer(RequestKey... keys) {
    assertThat(keys).doesNotContainNull().doesNotHaveDuplicates();
  }
}
