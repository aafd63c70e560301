package dev.llmbulkhead.request;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.request.Message.Role;
import dev.llmbulkhead.spi.RecordSnapshot;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class LlmRequestTest {
  private static final String SECRET = "secret";

  record Stop(List<String> words) {}

  record Ban(List<String> words) {}

  private static LlmRequest full() {
    return LlmRequest.builder()
        .model("gpt-4o")
        .system(SECRET)
        .message(Message.of(Role.USER, SECRET).withName(SECRET))
        .user(
            Block.image(MediaSource.url("https://example.com/" + SECRET)),
            Block.audio(MediaSource.base64(SECRET)),
            Block.document(MediaSource.bytes(new byte[] {1})))
        .assistant(Block.toolCall(SECRET, SECRET, SECRET))
        .message(Message.of(Role.TOOL, Block.toolResult(SECRET, SECRET)))
        .tool(ToolDefinition.of(SECRET, SECRET, SECRET))
        .responseSchema(SECRET)
        .maxTokens(10)
        .choices(2)
        .extraInputTokens(3)
        .param(SECRET, List.of(SECRET, new byte[] {1}))
        .build();
  }

  private static LlmRequest with(String name, Object value) {
    return LlmRequest.builder().param(name, value).build();
  }

  @Test
  void nothingShowsPromptText() {
    LlmRequest request = full();
    List<Object> parts = new ArrayList<>(List.of(request, request.system(), request.messages()));
    parts.add(request.tools());
    request.messages().get(1).blocks().forEach(block -> parts.add(((Block.Opaque) block).source()));

    assertThat(parts.toString()).doesNotContain(SECRET).contains("gpt-4o", "USER", "image");
  }

  @Test
  void textLengthCountsWhatTheModelReadsAsText() {
    assertThat(full().textLength()).isEqualTo(9 * 6);
    assertThat(full().messages()).extracting(Message::textLength).containsExactly(6L, 0L, 12L, 6L);
  }

  @Test
  void aCopyIsEqualUntilItIsChanged() {
    assertThat(full().toBuilder().build()).isEqualTo(full()).hasSameHashCodeAs(full());
    assertThat(full().toBuilder().user("more").build()).isNotEqualTo(full());
    assertThat(full().toBuilder().param(SECRET, List.of(SECRET, new byte[] {2})).build())
        .isNotEqualTo(full());
  }

  @Test
  void aBuilderNeverChangesWhatItHasBuilt() {
    LlmRequest.Builder builder = LlmRequest.builder().user("a").user("b").param("x", 1);
    LlmRequest request = builder.build();
    builder.user("c").param("y", 2);
    LlmRequest longer = request.toBuilder().user("d").build();

    assertThat(request.messages()).hasSize(2);
    assertThat(longer.messages()).hasSize(3);
    assertThat(request.params()).containsOnlyKeys("x");
    assertThatThrownBy(() -> request.messages().clear())
        .isInstanceOf(UnsupportedOperationException.class);
    assertThatThrownBy(() -> request.params().clear())
        .isInstanceOf(UnsupportedOperationException.class);
  }

  @Test
  void parametersAndBytesAreCopied() {
    List<String> words = new ArrayList<>(Arrays.asList("a", null));
    byte[] bytes = {1};
    AtomicLong seed = new AtomicLong(7);
    MediaSource source = MediaSource.bytes(bytes);
    LlmRequest request = with("all", Map.of("stop", new Stop(words), "raw", bytes, "seed", seed));
    words.clear();
    bytes[0] = 2;
    seed.set(8);

    Map<?, ?> copy = (Map<?, ?>) request.params().get("all");
    assertThat(copy.get("stop")).isEqualTo(Map.of("words", Arrays.asList("a", null)));
    assertThat(((RecordSnapshot) copy.get("stop")).type()).isEqualTo(Stop.class);
    assertThat((byte[]) copy.get("raw")).containsExactly(1);
    assertThat(copy.get("seed")).isEqualTo(7L);
    assertThat(source).isEqualTo(MediaSource.bytes(new byte[] {1}));
  }

  @Test
  void recordsOfOneShapeButTwoClassesDiffer() {
    assertThat(with("x", new Stop(List.of())))
        .isEqualTo(with("x", new Stop(List.of())).toBuilder().build())
        .isNotEqualTo(with("x", new Ban(List.of())))
        .isNotEqualTo(with("x", Map.of("words", List.of())));
  }

  @Test
  void otherValuesAreKeptAsTheyAre() {
    for (Object value : List.of(new Object(), Map.of(1, 2), new int[0])) {
      assertThat(with("x", value).params().get("x")).isSameAs(value);
    }
  }

  @Test
  void cyclesAndVastTreesAreRefusedByName() {
    List<Object> cycle = new ArrayList<>();
    cycle.add(new Stop(null));
    cycle.add(List.of(cycle));
    Object doubling = "leaf";
    for (int i = 0; i < 60; i++) {
      doubling = List.of(doubling, doubling);
    }
    Object tree = doubling;

    assertThatIllegalArgumentException()
        .isThrownBy(() -> with("loop", cycle))
        .withMessageContaining("\"loop\" contains itself");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> with("tree", tree))
        .withMessageContaining("\"tree\" takes the request past");
  }

  @Test
  void toolResultsCannotNestWithoutEnd() {
    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> {
              Block block = Block.text("x");
              for (int i = 0; i < 33; i++) {
                block = new Block.ToolResult("", "", List.of(block));
              }
            })
        .withMessageContaining("at most 32");
  }

  @Test
  void theOutputCapAndChoicesMayComeAsParameters() {
    assertThat(with("max_tokens", 5).maxTokens()).hasValue(5);
    assertThat(with("maxCompletionTokens", "6").maxTokens()).hasValue(6);
    assertThat(with("max_output_tokens", 1e30).maxTokens()).hasValue(1_000_000_000_000L);
    assertThat(with("options", Map.of("num_predict", -1)).maxTokens()).isEmpty();
    assertThat(with("max_tokens", null).maxTokens()).isEmpty();
    assertThat(with("n", 3).choices()).isEqualTo(3);
    assertThat(with("n", 0).choices()).isEqualTo(1);

    LlmRequest gemini =
        with("generationConfig", Map.of("maxOutputTokens", 7, "candidate_count", 2));
    assertThat(gemini.maxTokens()).hasValue(7);
    assertThat(gemini.choices()).isEqualTo(2);
    assertThat(gemini.toBuilder().maxTokens(1).build().maxTokens()).hasValue(1);
    assertThat(gemini.toBuilder().param("generationConfig", null).build().maxTokens()).isEmpty();
  }

  @Test
  void badFiguresNameTheSetting() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> LlmRequest.builder().maxTokens(-1))
        .withMessageContaining("maxTokens is -1");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> LlmRequest.builder().choices(0))
        .withMessageContaining("choices is 0");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> LlmRequest.builder().model(" "))
        .withMessageContaining("model");
  }
}
