package dev.llmbulkhead.estimators.prices;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BuiltInTableTest {
  private static final Instant NOW = Instant.parse("2026-10-15T12:00:00Z");
  private static final Prices PRICES = Prices.builtIn();

  private static BigDecimal inputRate(Prices prices, String model, Instant at) {
    return prices.of(model, at).orElseThrow().cost(TokenUsage.of(1_000, 0)).movePointRight(3);
  }

  @ParameterizedTest
  @CsvSource({
    "gpt-4o, 2.5",
    "' GPT-4o-2024-11-20 ', 2.5",
    "gpt-4o-2024-05-13, 5",
    "openai/gpt-4o-mini, 0.15",
    "gpt-5-chat-latest, 1.25",
    "gpt-5-pro-2025-10-06, 15",
    "gpt-35-turbo, 0.5",
    "text-embedding-ada-002, 0.1",
    "claude-opus-4-20250514, 15",
    "claude-opus-4-5-20251101, 5",
    "claude-3-5-haiku-latest, 0.8",
    "anthropic/claude-sonnet-4.5, 3",
    "claude-haiku-4-5@20251001, 1",
    "claude-3-5-sonnet-v2@20241022, 3",
    "models/gemini-2.5-flash, 0.3",
    "gemini-2.0-flash-lite-001, 0.075",
    "projects/p/locations/global/publishers/google/models/gemini-2.5-pro, 1.25",
    "global.anthropic.claude-sonnet-4-5-20250929-v1:0, 3",
    "eu.anthropic.claude-sonnet-4-5-20250929-v1:0, 3.3",
    "anthropic.claude-opus-4-6-v1, 5.5",
    "global.anthropic.claude-sonnet-4-20250514-v1:0, 3",
    "apac.amazon.nova-pro-v1:0, 0.8",
    "openai.gpt-oss-120b-1:0, 0.15",
    "amazon.titan-embed-text-v2:0, 0.02",
    "arn:aws:bedrock:us-east-1::foundation-model/amazon.nova-lite-v1:0, 0.06",
    "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-opus-4-7, 5.5",
    "mistral-large-2512, 0.5",
    "grok-4-latest, 3"
  })
  void namesMatchAsTheyAreSent(String name, BigDecimal input) {
    assertThat(inputRate(PRICES, name, NOW)).isEqualByComparingTo(input);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "gpt",
        "gpt-4-32k",
        "gpt-4.5-preview",
        "gpt-4o-audio-preview",
        "gpt-4o-realtime-preview-2024-12-17",
        "gpt-3.5-turbo-1106",
        "gpt-5.9",
        "gpt-5.1-pro",
        "gpt-4o-v2",
        "ft:gpt-4o-mini-2024-07-18:acme::abc",
        "gpt-4o-mini-2024-07-18.ft-abc",
        "o3-deep-research",
        "claude-opus-4-9",
        "claude-opus-5-fast",
        "gemini-2.5-flash-image",
        "gemini-2.5-pro-preview-tts",
        "tunedModels/gemini-2.5-flash",
        "mistral-large-2402",
        "grok-3-fast",
        "deepseek/deepseek-chat",
        "amazon.titan-embed-text-v3:0",
        "amazon.nova-pro-v1:0:300k",
        "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/gpt-4o",
        "arn:aws:bedrock:us-east-1:123456789012:custom-model/amazon.nova-lite-v1:0"
      })
  void aSiblingOrAStrangerHasNoPrice(String name) {
    assertThat(PRICES.of(name, NOW)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "deepseek-v4-pro, 2026-10-15T00:59:59Z, 0.66",
    "deepseek-v4-pro, 2026-10-15T01:00:00Z, 1.32",
    "deepseek-v4-pro, 2026-10-15T04:00:00Z, 0.66",
    "deepseek-v4-pro, 2026-10-15T09:59:59Z, 1.32",
    "gemini-3.6-flash, 2026-12-31T23:59:59Z, 0.75",
    "gemini-3.6-flash, 2027-01-01T00:00:00Z, 1.5"
  })
  void aPriceFollowsTheClock(String name, Instant at, BigDecimal input) {
    assertThat(inputRate(PRICES, name, at)).isEqualByComparingTo(input);
  }

  @Test
  void ownFiguresGoOverTheTable() {
    Price own = Price.perMillion(BigDecimal.ONE, BigDecimal.TEN);
    Prices prices = PRICES.with("gpt-4o", own).with("chat-prod", own);

    assertThat(prices.of("gpt-4o", NOW)).contains(own);
    assertThat(prices.of("chat-prod", NOW)).contains(own);
    assertThat(prices.of("o3", NOW)).isPresent().isEqualTo(PRICES.of("o3", NOW));
  }

  @Test
  void namesAreMatchedOnceAndOnlySoManyAreKept() {
    int[] asked = {0};
    var prices =
        new CachedPrices(
            _ -> {
              asked[0]++;
              return Optional.empty();
            });
    prices.of("x".repeat(100_000), NOW);
    prices.of("a", NOW);
    prices.of("a", NOW);
    assertThat(asked[0]).isOne();

    for (int round = 0; round < 2; round++) {
      IntStream.range(0, 5_000).forEach(i -> prices.of("model-" + i, NOW));
    }
    assertThat(asked[0]).isGreaterThan(8_000);
  }

  /** {@code -Dprices=FILE} compares with another file, which shows what to bring up to date. */
  @Test
  void theTableAgreesWithGenaiPrices() throws IOException {
    Path path = Path.of(System.getProperty("prices", "../../shared/data/genai-prices.json.gz"));
    assumeTrue(Files.exists(path), "No genai-prices file: name one with -Dprices");
    Prices file = Prices.read(path);
    var compared = new TreeSet<String>();
    var differing = new TreeSet<String>();

    for (String name : names()) {
      for (Instant at :
          List.of(NOW, Instant.parse("2027-01-02T02:00:00Z"), NOW.plusSeconds(30_000))) {
        Price ours = PRICES.of(name, at).orElseThrow();
        file.of(name, at)
            .ifPresent(
                theirs -> {
                  compared.add(name);
                  if (!agree(ours, theirs, name.matches("[a-z]+\\.[a-z].*"))) {
                    differing.add(name);
                  }
                });
      }
    }

    System.out.printf("Of %d names in both, these differ: %s%n", compared.size(), differing);
    assertThat(compared).hasSizeGreaterThan(140);
    assertThat(differing).allMatch(name -> name.matches(NEWER_THAN_THE_FILE));
  }

  /**
   * The file of August 2026 lacks these models, or their price has since changed or been mended.
   */
  private static final String NEWER_THAN_THE_FILE =
      String.join(
          "|",
          ".*claude-(fable-5-1|opus-5-5|sonnet-5.*)",
          "gpt-4o-2024-?05-?13",
          "gpt-5.5(-pro)?",
          "gpt-5.6(-sol)?",
          "amazon.titan-embed-text-v2:0",
          "deepseek-v4-.*",
          "grok-4\\.(20|3|5)",
          "ministral-8b-.*",
          "mistral-medium-.*",
          "mistral-small-latest");

  /** For Bedrock the file leaves out some tiers and cache rates, so there we may ask more. */
  private static boolean agree(Price ours, Price theirs, boolean onBedrock) {
    TokenUsage plain = TokenUsage.of(10_007, 1_009);
    TokenUsage cached = plain.withCache(5_003, 0);
    TokenUsage written = plain.withCache(0, 3_001).withHourCacheWrite(1_013);
    TokenUsage tiered = TokenUsage.of(300_007, 1_009).withCache(5_003, 3_001);
    return ours.picoCost(plain) == theirs.picoCost(plain)
        && Stream.of(cached, written, tiered, cached.withAudio(7_001, 4_001, 503))
            .mapToLong(usage -> ours.picoCost(usage) - theirs.picoCost(usage))
            .allMatch(more -> more == 0 || (onBedrock && more > 0));
  }

  /** Returns the table's names, with what Bedrock's ids need to be matched by the file. */
  private static List<String> names() throws IOException {
    try (InputStream table = BuiltInTable.class.getResourceAsStream("list-prices.txt")) {
      return new String(table.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> line.contains("=") && !line.startsWith("#"))
          .flatMap(line -> Stream.of(line.substring(0, line.indexOf(" =")).split(" ")))
          .map(
              name ->
                  name.replaceFirst("\\.claude-haiku-4-5$", "$0-20251001-v1:0")
                      .replaceFirst("\\.claude-sonnet-4-5$", "$0-20250929-v1:0"))
          .flatMap(
              name ->
                  name.startsWith("*")
                      ? Stream.of("global." + name.substring(1), "us." + name.substring(1))
                      : Stream.of(name))
          .toList();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "gpt-5, 0.01",
    "o3, 0.01",
    "claude-sonnet-4-5, 0.01",
    "gemini-2.5-pro, 0.035",
    "gemini-3.1-pro-preview, 0.014",
    "grok-4.5, 0.005"
  })
  void aWebSearchHasItsMakersFeeInEveryTier(String model, BigDecimal fee) {
    Price price = PRICES.of(model, NOW).orElseThrow();
    for (TokenUsage usage : List.of(TokenUsage.of(10, 1), TokenUsage.of(900_000, 1))) {
      assertThat(price.cost(usage.withWebSearches(1)).subtract(price.cost(usage)))
          .isEqualByComparingTo(fee);
    }
  }

  @ParameterizedTest
  @CsvSource({"gemini-2.5-flash, 1, 2.5", "gemini-2.5-pro, 1.25, 10", "gpt-audio, 32, 64"})
  void audioHasItsRates(String model, BigDecimal input, BigDecimal output) {
    Price price = PRICES.of(model, NOW).orElseThrow();

    assertThat(price.cost(TokenUsage.of(1, 0).withAudio(1, 0, 0)))
        .isEqualByComparingTo(input.movePointLeft(6));
    assertThat(price.cost(TokenUsage.of(0, 1).withAudio(0, 0, 1)))
        .isEqualByComparingTo(output.movePointLeft(6));
  }

  @ParameterizedTest
  @CsvSource({
    "chat-prod, gpt-4o-2024-11-20, gpt-4o",
    "gpt-4o-mini, gpt-4o-2024-11-20, gpt-4o",
    "gpt-4o, some-new-snapshot, gpt-4o",
    "eu.anthropic.claude-opus-4-7, claude-opus-4-7, eu.anthropic.claude-opus-4-7",
    "gpt-5, gpt-5-2025-08-07, agreed",
    "chat-prod, agreed, agreed"
  })
  void aReplyIsPricedByTheModelThatServedIt(String asked, String served, String pricedAs) {
    Price agreed = Price.perMillion(BigDecimal.ONE, BigDecimal.ONE);
    Prices prices = PRICES.with("gpt-5", agreed).with("agreed", agreed);

    assertThat(prices.ofReply(asked, served, NOW)).isPresent().isEqualTo(prices.of(pricedAs, NOW));
  }
}
