package dev.llmbulkhead.estimators;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.sun.management.ThreadMXBean;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.estimators.text.TextCounter;
import dev.llmbulkhead.estimators.text.Vocabulary;
import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.ToolDefinition;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

class TextWeighingTest {
  private static final String PROSE = "The ferry leaves at noon, unless the wind turns north. ";
  private static final List<String> MODELS =
      List.of(
          "gpt-4o", "gpt-4", "gemini-2.0", "gemini-3", "llama3", "qwen3", "claude", "embedding");

  /**
   * Any UTF-16, unpaired surrogates included, and scraps of JSON; some long enough to be sampled.
   */
  @Provide
  Arbitrary<String> anyText() {
    Arbitrary<Character> chars =
        Arbitraries.oneOf(
            Arbitraries.integers().between(0, 0xFFFF).map(c -> (char) c.intValue()),
            Arbitraries.integers().between(0xD800, 0xDFFF).map(c -> (char) c.intValue()),
            Arbitraries.of('"', '\\', '{', '}', ':', ',', ' ', '\n', 'a', '0'));
    return chars
        .array(char[].class)
        .ofMinSize(1)
        .ofMaxSize(30)
        .flatMap(unit -> Arbitraries.of(1, 1, 1, 40, 700).map(new String(unit)::repeat));
  }

  @Property(seed = "1", tries = 400)
  void anyTextHasTokensButNoMoreThanItHasBytes(@ForAll("anyText") String text) {
    for (Vocabulary vocabulary : Vocabulary.values()) {
      assertThat(vocabulary.tokens(text, TextCounter.shareToRead(text.length())))
          .isBetween(1.0, 3.0 * text.length());
    }
  }

  @Property(seed = "2", tries = 200)
  void anyTextWorksInEveryPlace(@ForAll("anyText") String text) {
    TokenEstimator estimator = TokenEstimator.builder().onUnknownModel(_ -> {}).build();
    List<LlmRequest> requests =
        List.of(
            LlmRequest.builder().user(text).build(),
            LlmRequest.builder().system(text).build(),
            LlmRequest.builder().assistant(Block.toolCall("", text, "")).build(),
            LlmRequest.builder().user(Block.toolResult("", text)).build(),
            LlmRequest.builder().tool(ToolDefinition.of("", "", text)).build(),
            LlmRequest.builder().responseSchema(text).build(),
            LlmRequest.builder().user(Block.image(MediaSource.base64(text))).build(),
            LlmRequest.builder().user(Block.audio(MediaSource.base64(text))).build(),
            LlmRequest.builder().user(Block.document(MediaSource.base64(text))).build());
    for (LlmRequest request : requests) {
      assertThat(estimator.inputTokens(request, text)).isPositive();
      MODELS.forEach(model -> assertThat(estimator.inputTokens(request, model)).isPositive());
    }
  }

  @Test
  void everyCharacterAloneCostsFromOneTokenToItsBytes() {
    for (Vocabulary vocabulary : Vocabulary.values()) {
      var costs =
          IntStream.range(0, 0x10000)
              .mapToDouble(c -> vocabulary.tokens(String.valueOf((char) c), 1))
              .summaryStatistics();
      assertThat(costs.getMin()).isEqualTo(1);
      assertThat(costs.getMax()).isEqualTo(3);
    }
  }

  @Test
  void bufferBoundariesChangeNothing() {
    double step = weigh(PROSE.repeat(3)) - weigh(PROSE.repeat(2));

    assertThat(weigh(PROSE.repeat(100))).isEqualTo(weigh(PROSE.repeat(2)) + 98 * step);
  }

  @Test
  void aSampleDoesNotFollowTheRowsOfATable() {
    for (int width = 100; width < 1700; width += 37) {
      String row = "世界和平".repeat(width / 8) + " ".repeat(width - width / 8 * 4);
      String table = row.repeat(128);

      assertThat(Vocabulary.O200K.tokens(table, TextCounter.shareToRead(table.length())))
          .as("rows of %d", width)
          .isCloseTo(weigh(table), withinPercentage(25));
    }
  }

  @Test
  void aLongConversationIsSampledAsOneText() {
    Random random = new Random(3);
    LlmRequest.Builder request = LlmRequest.builder();
    double whole = 0;
    for (int i = 0; i < 300; i++) {
      String text = (i % 7 == 0 ? "渡轮中午出发，除非风向转北。" : PROSE).repeat(1 + random.nextInt(40));
      request.user(text);
      whole += weigh(text) + 4;
    }

    assertThat((double) TokenEstimator.modelAware().inputTokens(request.build(), "gpt-4o"))
        .isCloseTo(whole, withinPercentage(3));
  }

  @Test
  void threadsThatShareABufferSlotDoNotDisturbEachOther() throws Exception {
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      var results =
          IntStream.range(0, 500)
              .mapToObj(i -> threads.submit(() -> weigh((i + PROSE).repeat(80))))
              .toList();
      for (int i = 0; i < results.size(); i++) {
        assertThat(results.get(i).get()).isEqualTo(weigh((i + PROSE).repeat(80)));
      }
    }
  }

  @Test
  void weighingDoesNotCopyThePrompt() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    LlmRequest request = LlmRequest.builder().system(PROSE).user(PROSE.repeat(200)).build();
    long tokens = TokenEstimator.modelAware().inputTokens(request, "gpt-4o");
    long before = threads.getCurrentThreadAllocatedBytes();
    for (int i = 0; i < 2000; i++) {
      tokens += TokenEstimator.modelAware().inputTokens(request, "gpt-4o");
    }

    assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(2000 * 1024);
    assertThat(tokens).isPositive();
  }

  private static double weigh(String text) {
    return Vocabulary.O200K.tokens(text, 1);
  }
}
