package dev.llmbulkhead.dedup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

/** Requests are drawn from a tiny alphabet, so that many are equal or nearly so. */
class RequestKeyPropertiesTest {
  @Property(tries = 20, seed = "1")
  void requestsShareAKeyExactlyWhenTheyAreEqual(@ForAll("crowds") List<LlmRequest> crowd) {
    Map<RequestKey, LlmRequest> byKey = new HashMap<>();
    Map<LlmRequest, RequestKey> byRequest = new HashMap<>();
    for (LlmRequest request : crowd) {
      RequestKey key = RequestKey.of(request);
      assertThat(key).isNotNull();
      assertThat(byKey.computeIfAbsent(key, _ -> request)).isEqualTo(request);
      assertThat(byRequest.computeIfAbsent(request, _ -> key)).isEqualTo(key);
    }
  }

  @Property(tries = 300, seed = "2")
  void orderOfMapKeysNeverCounts(@ForAll("values") Object value, @ForAll Random random) {
    assertThat(RequestKey.of(LlmRequest.builder().param("p", shuffled(value, random)).build()))
        .isNotNull()
        .isEqualTo(RequestKey.of(LlmRequest.builder().param("p", value).build()));
  }

  @Provide
  Arbitrary<List<LlmRequest>> crowds() {
    Arbitrary<Block> blocks =
        Arbitraries.oneOf(
            texts().<Block>map(Block::text),
            texts().<Block>map(text -> Block.image(MediaSource.id(text))),
            Combinators.combine(texts(), texts()).<Block>as(Block::toolResult),
            Combinators.combine(texts(), texts(), texts()).<Block>as(Block::toolCall));
    Arbitrary<Message> messages =
        Combinators.combine(Arbitraries.of(Message.Role.class), blocks.list().ofMaxSize(2))
            .as(Message::new);
    return Combinators.combine(
            messages.list().ofMaxSize(2), Arbitraries.maps(texts(), values()).ofMaxSize(1))
        .as((turns, params) -> LlmRequest.builder().messages(turns).params(params).build())
        .list()
        .ofSize(300);
  }

  @Provide
  Arbitrary<Object> values() {
    Arbitrary<Object> scalars =
        Arbitraries.oneOf(texts(), Arbitraries.<Object>of(0, 1, 0L, 1L, 0d, true, new byte[] {0}));
    return Arbitraries.recursive(
        () -> scalars,
        inner ->
            Arbitraries.oneOf(
                inner, inner.list().ofMaxSize(2), Arbitraries.maps(texts(), inner).ofMaxSize(3)),
        3);
  }

  private static Arbitrary<String> texts() {
    return Arbitraries.of("\0", "\1", "?", "\u0100", "\ud800")
        .list()
        .ofMaxSize(2)
        .map(chars -> String.join("", chars));
  }

  private static Object shuffled(Object value, Random random) {
    if (value instanceof Map<?, ?> map) {
      List<Object> keys = new ArrayList<>(map.keySet());
      Collections.shuffle(keys, random);
      Map<Object, Object> copy = new LinkedHashMap<>();
      keys.forEach(key -> copy.put(key, shuffled(map.get(key), random)));
      return copy;
    }
    return value instanceof List<?> list
        ? list.stream().map(element -> shuffled(element, random)).toList()
        : value;
  }
}
