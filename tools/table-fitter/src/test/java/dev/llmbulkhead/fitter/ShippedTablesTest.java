package dev.llmbulkhead.fitter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.Encoding;
import com.knuddels.jtokkit.api.EncodingType;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.estimators.text.TextCounter;
import dev.llmbulkhead.estimators.text.Vocabulary;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Holds the tables that ship to their targets, on text that played no part in fitting. */
class ShippedTablesTest {
  private static final Path COUNTED_TEXTS =
      Path.of(System.getProperty("texts", "../../../shared/data/token-corpus.jsonl.gz"));

  private static final List<String> OWN_TEXTS =
      List.of(
          "The harbour master keeps a list of every ship that waits outside, and lets each one in"
              + " when a berth is free. Small boats go first in a storm, because they cannot wait.",
          "Der Hafenmeister führt eine Liste aller Schiffe, die draußen warten, und lässt jedes"
              + " einlaufen, sobald ein Liegeplatz frei wird.",
          "Начальник порта ведёт список судов, которые ждут на рейде, и впускает их по очереди.",
          "港务长记录每一艘在港外等候的船，有空泊位时就让它们依次进港。暴风雨来临时，小船优先。",
          """
          for (Ship ship : waiting) {
            if (berths.tryAcquire()) {
              ship.enter(now);
            }
          }
          """,
          "{\"ship\": \"Solveig\", \"length\": 84.5, \"cargo\": [\"salt\", \"timber\"], \"eta\":"
              + " 1730}");

  private record Counted(String kind, String text, int tokens) {
    double error(Vocabulary vocabulary) {
      return Math.abs(vocabulary.tokens(text, TextCounter.shareToRead(text.length())) / tokens - 1);
    }
  }

  private static List<Counted> countedTexts(Vocabulary vocabulary) throws IOException {
    assumeTrue(
        Files.exists(COUNTED_TEXTS), "No texts with real token counts: name a file with -Dtexts");
    try (var in = new GZIPInputStream(Files.newInputStream(COUNTED_TEXTS))) {
      List<Counted> texts = new ArrayList<>();
      for (String line : new String(in.readAllBytes(), UTF_8).lines().toList()) {
        JsonNode json = JsonMapper.shared().readTree(line);
        int tokens = json.get("tokens").get(vocabulary.name().toLowerCase(Locale.ROOT)).asInt();
        texts.add(new Counted(json.get("kind").asString(), json.get("text").asString(), tokens));
      }
      return texts;
    }
  }

  private static double percentile(int percent, List<Counted> texts, Vocabulary vocabulary) {
    double[] errors = texts.stream().mapToDouble(text -> text.error(vocabulary)).sorted().toArray();
    return errors[errors.length * percent / 100];
  }

  private static void assertOnTarget(String what, List<Counted> texts, Vocabulary vocabulary) {
    double median = percentile(50, texts, vocabulary);
    double tail = percentile(95, texts, vocabulary);
    System.out.printf("%s, %s: %.1f%% and %.1f%%%n", vocabulary, what, 100 * median, 100 * tail);
    assertThat(median).isLessThanOrEqualTo(0.05);
    assertThat(tail).isLessThanOrEqualTo(0.20);
  }

  @ParameterizedTest
  @EnumSource(names = {"O200K", "CL100K", "GEMMA3", "LLAMA3", "QWEN3"})
  void shortTextsOfEveryKind(Vocabulary vocabulary) throws IOException {
    List<Counted> texts = countedTexts(vocabulary);

    assertOnTarget("short texts", texts, vocabulary);
    assertThat(texts.stream().collect(Collectors.groupingBy(Counted::kind)))
        .allSatisfy(
            (kind, ofKind) ->
                assertThat(percentile(50, ofKind, vocabulary)).as(kind).isLessThanOrEqualTo(0.10));
  }

  /** Of the other tokenizers there is no copy here, but on English all are close to o200k. */
  @ParameterizedTest
  @EnumSource
  void textsOfOurOwn(Vocabulary vocabulary) {
    boolean exact = vocabulary == Vocabulary.O200K || vocabulary == Vocabulary.CL100K;
    Tokenizer truth = Tokenizer.of(exact ? vocabulary : Vocabulary.O200K, Path.of(""));

    for (String text : exact ? OWN_TEXTS : OWN_TEXTS.subList(0, 1)) {
      assertThat(vocabulary.tokens(text, 1))
          .as(text)
          .isCloseTo(truth.count(text), withinPercentage(20));
    }
  }

  /** Joining texts can change the count by a token at each seam: far below what is measured. */
  @ParameterizedTest
  @EnumSource(names = {"O200K", "CL100K", "GEMMA3", "LLAMA3", "QWEN3"})
  void longTextsThatMixKinds(Vocabulary vocabulary) throws IOException {
    List<Counted> texts = countedTexts(vocabulary);
    Random random = new Random(1);
    List<Counted> mixes = new ArrayList<>();
    while (mixes.size() < 200) {
      Collections.shuffle(texts, random);
      StringBuilder mix = new StringBuilder();
      int tokens = 0;
      for (int i = 0; mix.length() < 100_000; i++) {
        mix.append(texts.get(i).text());
        tokens += texts.get(i).tokens();
      }
      mixes.add(new Counted("mix", mix.toString(), tokens));
    }

    assertOnTarget("100 KB mixes", mixes, vocabulary);
  }

  @ParameterizedTest
  @EnumSource(names = {"O200K", "CL100K"})
  void textThatIsNoLanguage(Vocabulary vocabulary) {
    Tokenizer truth = Tokenizer.of(vocabulary, Path.of(""));
    Random random = new Random(99);
    byte[] noise = new byte[1500];
    random.nextBytes(noise);

    for (String text :
        List.of(
            Base64.getEncoder().encodeToString(noise),
            HexFormat.of().formatHex(noise),
            random.doubles(100).boxed().toList().toString(),
            random.ints(300, 0, 100_000).boxed().toList().toString(),
            random
                .ints(300, 0x1F600, 0x1F650)
                .mapToObj(Character::toString)
                .collect(Collectors.joining()))) {
      assertThat(vocabulary.tokens(text, 1))
          .as(text.substring(0, 20))
          .isCloseTo(truth.count(text), withinPercentage(10));
    }
    assertThat(vocabulary.tokens(" ".repeat(5000), 1)).isBetween(39.0, 100.0);
  }

  @Test
  void jtokkitPlugsInAsTheManualSays() {
    Encoding o200k = Encodings.newLazyEncodingRegistry().getEncoding(EncodingType.O200K_BASE);
    TokenEstimator exact = TokenEstimator.builder().textCounter(o200k::countTokensOrdinary).build();
    String text = "Mind the <|endoftext|> in this prompt. ".repeat(500);

    assertThat(exact.inputTokens(LlmRequest.builder().user(text).build(), "gpt-4o"))
        .isEqualTo(o200k.countTokensOrdinary(text) + 7);
  }

  @Test
  void fittingIsRepeatableAndLearnsItsTexts() {
    Tokenizer truth = Tokenizer.of(Vocabulary.O200K, Path.of(""));
    List<String> texts =
        List.of(
            "The ferry leaves at noon. ".repeat(90), "渡轮中午出发。😀 ".repeat(200), "1 ".repeat(900));
    Observations observations = new Observations(texts, truth);
    TextCounter table = new Regression(observations, truth).fit();
    TextCounter again = new Regression(observations, truth).fit();

    for (String text : texts) {
      assertThat(table.tokens(text, 1))
          .isEqualTo(again.tokens(text, 1))
          .isCloseTo(truth.count(text), withinPercentage(1));
    }
  }
}
