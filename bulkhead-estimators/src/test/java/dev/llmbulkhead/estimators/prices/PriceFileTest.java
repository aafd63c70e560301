package dev.llmbulkhead.estimators.prices;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.Optional;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** In the JSON here, ' stands for ". */
class PriceFileTest {
  private static final Instant NOW = Instant.parse("2026-10-15T12:00:00Z");
  private static final String MARKET =
      """
      [{'id':'maker','name':'Maker','description':'A full file has more.','pricing_urls':[],
        'api_pattern':'https://api\\\\.maker\\\\.test','model_match':{'starts_with':'M-'},'models':[
          {'id':'a','match':{'equals':'m-unpriced'},'prices':{}},
          {'id':'b','match':{'or':[{'equals':'M-One'},{'equals':'m-one-2026-01-02'}]},
           'prices':{'input_mtok':1,'cache_read_mtok':null},'deprecated':true},
          {'id':'c','match':{'and':[{'contains':'two'},{'ends_with':'-x'}]},'prices':{'input_mtok':2}},
          {'id':'d','match':{'regex':'^m-\\\\d+$'},'prices':{'input_mtok':3}},
          {'id':'e','match':{'starts_with':'m-un'},'prices':{'input_mtok':4}},
          {'id':'f','match':{'equals':'m-speech'},'prices':{'audio_hours':0.36}}]},
       {'id':'cloud','api_pattern':'https://[a-z]+\\\\.cloud\\\\.test','provider_match':{'contains':'sky'},
        'fallback_model_providers':['maker'],'models':[
          {'id':'a','match':{'equals':'m-one'},'prices':{'input_mtok':5}}]},
       {'id':'aws','models':[{'id':'a','match':{'starts_with':'maker.m-one'},'prices':{'input_mtok':6}}]}]
      """;

  private static byte[] bytes(String json) {
    return json.replace('\'', '"').getBytes(UTF_8);
  }

  private static Prices read(String json, String... providers) throws IOException {
    return Prices.read(new ByteArrayInputStream(bytes(json)), providers);
  }

  private static Prices oneModel(String prices) throws IOException {
    return read(
        "[{'id':'p','models':[{'id':'m','match':{'equals':'m'},'prices':" + prices + "}]}]", "p");
  }

  private static Price price(String prices) throws IOException {
    return oneModel(prices).of("m", NOW).orElseThrow();
  }

  private static Optional<Integer> inputRate(Prices prices, String model, Instant at) {
    return prices.of(model, at).map(p -> p.cost(TokenUsage.of(1_000_000, 0)).intValueExact());
  }

  @ParameterizedTest
  @CsvSource({
    ", ' M-ONE', 1",
    ", m-one-20260102, 1",
    ", models/m-one, 1",
    ", m-two-x, 2",
    ", m-two-y, ",
    ", m-42, 3",
    ", m-unlike, 4",
    ", m-unpriced, ",
    ", m-speech, ",
    ", two-x, ",
    ", arn:aws:bedrock:us-east-1::foundation-model/maker.m-one-v1:0, 6",
    "maker, two-x, 2",
    "maker, maker.m-one, ",
    "Cloud, m-one, 5",
    "blue-sky, m-one, 5",
    "https://east.cloud.test/v1, m-one, 5",
    "cloud, m-42, 3",
    "aws cloud, m-one, 5"
  })
  void theFilesRulesChooseTheProviderAndThenTheFirstModel(
      String providers, String model, Integer rate) throws IOException {
    Prices prices = providers == null ? read(MARKET) : read(MARKET, providers.split(" "));

    assertThat(inputRate(prices, model, NOW)).isEqualTo(Optional.ofNullable(rate));
  }

  @Test
  void anUnknownProviderIsRefusedWithTheChoices() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read(MARKET, "clod"))
        .withMessage("provider is clod, but must be one of [maker, cloud, aws]");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read(MARKET, "https://other.test/?key=secret"))
        .withMessageNotContaining("secret");
  }

  @Test
  void everyRateIsReadAndRoundedUp() throws IOException {
    assertThat(
            price(
                "{'input_mtok':0.0000001,'output_mtok':2,'cache_read_mtok':3,'cache_write_mtok':4,"
                    + "'cache_write_1h_mtok':5,'output_reasoning_mtok':6e0,'requests_kcount':7,"
                    + "'input_audio_mtok':8,'web_searches_kcount':9}"))
        .hasToString(
            "Price[input=0.000001, cacheRead=3, cacheWrite=4, hourCacheWrite=5,"
                + " audioInput=8, audioCacheRead=3, output=2,"
                + " reasoning=6, audioOutput=2, fee=0.007, webSearchFee=0.009]");
  }

  @Test
  void tiersOfSeveralRatesAreMerged() throws IOException {
    assertThat(
            price(
                "{'input_mtok':{'base':1,'tiers':[{'start':300,'price':3},{'start':100,'price':2}]},"
                    + "'output_mtok':{'base':10,'tiers':[{'start':200,'price':20}]}}"))
        .hasToString(
            "Price[input=1, output=10] above 100 Price[input=2, output=10]"
                + " above 200 Price[input=2, output=20] above 300 Price[input=3, output=20]");
  }

  @Test
  void aModelThatPutsOutMediaIsChargedItsDearestRates() throws IOException {
    assertThat(
            price("{'input_mtok':2,'output_mtok':10,'input_image_mtok':32,'output_image_mtok':64}"))
        .isEqualTo(Price.perMillion(new BigDecimal(32), new BigDecimal(64)));
  }

  @ParameterizedTest
  @CsvSource({
    "2026-02-28T23:59:59Z, 3",
    "2026-02-28T12:00:00Z, 1",
    "2026-03-01T12:00:00Z, 2",
    "2026-03-01T20:59:59Z, 2",
    "2026-03-01T21:00:00Z, 3",
    "2026-03-02T01:59:59Z, 3",
    "2026-03-02T02:00:00Z, 2"
  })
  void theLastPriceWhoseConstraintIsMetHolds(Instant at, int rate) throws IOException {
    Prices prices =
        oneModel(
            """
            [{'prices':{'input_mtok':1}},
             {'constraint':{'start_date':'2026-03-01'},'prices':{'input_mtok':2}},
             {'constraint':{'start_time':'23:00:00+02:00','end_time':'02:00:00Z'},
              'prices':{'input_mtok':3}}]
            """);

    assertThat(inputRate(prices, "m", at)).contains(rate);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {'input_mtok':-1} | $[p].models[m].prices.input_mtok is -1, but must be a number from 0
          {'input_mtok':'2.5'} | input_mtok is "2.5", but must be a number
          {'input_mtok':1e-999999999} | but must be a number
          {'input_mtok':1e999999999} | but must be a number
          {'input_mtok':1,'input_mtok':2} | Duplicate
          {'input_mtok':{'base':1,'tiers':[{'price':2}]}} | tiers[0].start is missing
          [{'constraint':{'weekday':1},'prices':{}}] | constraint is an object, but must be a start_date
          [{'constraint':{'start_date':'2026-02-30'},'prices':{}}] | 2026-02-30
          7 | prices is 7, but must be an object
          {'input_mtok':1,} | at line 1, column
          """)
  void badPricesAreRefusedByPlace(String prices, String message) {
    assertThatIOException().isThrownBy(() -> oneModel(prices)).withMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          `` | a list of providers
          [] | a list of providers
          {'gpt-4o':{}} | a list of providers
          <html> | at line 1
          [{'id':'p','models':[]}] [] | nothing after it
          [{'id':'p','models':[ | end-of-input
          [{'id':'p'}] | $[p].models is missing
          [{'id':'p','models':[{'match':{'like':'x'}}]}] | models[0].match is an object, but must be one with
          [{'id':'p','models':[{'match':{'regex':'('}}]}] | a regular expression
          """)
  void otherDocumentsAreRefused(String json, String message) {
    assertThatIOException().isThrownBy(() -> read(json)).withMessageContaining(message);
  }

  @Test
  void sizeAndNestingAreLimited() {
    assertThatIOException()
        .isThrownBy(() -> read("[".repeat(100_000)))
        .withMessageContaining("nesting depth");
    assertThatIOException()
        .isThrownBy(() -> read("[" + " ".repeat(17 << 20) + "]"))
        .withMessageContaining("Document length");
  }

  @Test
  void aFileMayBeGzippedAndStartWithAByteOrderMark(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("data.json.gz");
    try (var out = new GZIPOutputStream(Files.newOutputStream(file))) {
      out.write(bytes("\uFEFF" + MARKET));
    }
    assertThat(inputRate(Prices.read(file), "m-one", NOW)).contains(1);

    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), 100));
    assertThatIOException()
        .isThrownBy(() -> Prices.read(file))
        .withMessageStartingWith("Cannot read genai-prices from " + file);
  }
}
