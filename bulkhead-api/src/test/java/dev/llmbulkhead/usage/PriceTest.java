package dev.llmbulkhead.usage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.llmbulkhead.TokenUsage;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.api.Test;

class PriceTest {
  private static final long MOST = 1_000_000_000_000L;
  private static final Price PLAIN = price("3", "15");
  private static final Price FULL =
      PLAIN
          .withCacheRead(new BigDecimal("0.3"))
          .withCacheWrite(new BigDecimal("3.75"))
          .withHourCacheWrite(new BigDecimal("6"))
          .withReasoning(new BigDecimal("20"));

  private static Price price(String input, String output) {
    return Price.perMillion(new BigDecimal(input), new BigDecimal(output));
  }

  @Test
  void eachTokenIsChargedOnceAtItsOwnRate() {
    var usage = new TokenUsage(1_000, 100, 600, 300, 40).withHourCacheWrite(100);

    // 100 * 3 + 600 * 0.3 + 200 * 3.75 + 100 * 6 + 60 * 15 + 40 * 20
    assertThat(FULL.cost(usage)).isEqualTo("0.00353");
    assertThat(FULL.picoCost(usage)).isEqualTo(3_530_000_000L);
    assertThat(FULL.withFee(new BigDecimal("0.012")).cost(usage)).isEqualTo("0.01553");
  }

  @Test
  void aPartWithNoRateCostsWhatItsWholeDoes() {
    var usage = new TokenUsage(1_000, 100, 600, 300, 40).withHourCacheWrite(100);

    assertThat(PLAIN.cost(usage)).isEqualTo("0.0045");
    assertThat(PLAIN.withCacheWrite(new BigDecimal("4")).cost(usage)).isEqualTo("0.0048");
  }

  @Test
  void partsCountForNoMoreThanTheirWhole() {
    assertThat(FULL.cost(new TokenUsage(100, 10, 500, 500, 500).withHourCacheWrite(500)))
        .isEqualTo("0.0008");
  }

  @Test
  void aTierPricesTheWholeCallFromItsFirstTokenOver() {
    Price tiered = PLAIN.above(200_000, price("6", "22.5")).above(500_000, price("10", "30"));

    assertThat(tiered.cost(TokenUsage.of(200_000, 1_000))).isEqualTo("0.615");
    assertThat(tiered.cost(TokenUsage.of(200_001, 1_000).withCache(200_000, 0)))
        .isEqualTo("1.222506");
    assertThat(tiered.cost(TokenUsage.of(10_000_000, 0)).toString()).isEqualTo("100");
    assertThat(tiered)
        .hasToString(
            "Price[input=3, output=15] above 200000 Price[input=6, output=22.5]"
                + " above 500000 Price[input=10, output=30]");
  }

  @Test
  void badFiguresAreRefusedByName() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> price("0.0000001", "1"))
        .withMessageContainingAll("input is 1E-7", "at most 6 decimals");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> price("1", "-1"))
        .withMessage("output is -1, but must be from 0 to 1000000000000");
    assertThatIllegalArgumentException().isThrownBy(() -> price("1e999999999", "1"));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> PLAIN.above(10, FULL).above(10, FULL))
        .withMessageContaining("above the earlier tier's 10");
    assertThatIllegalArgumentException().isThrownBy(() -> PLAIN.above(10, FULL.above(20, FULL)));
    assertThat(price("3.000000000", "15.0")).isEqualTo(PLAIN).hasSameHashCodeAs(PLAIN);
  }

  @Test
  void ownPricesMatchWholeNamesAndTheLatestWins() {
    Prices first = Prices.none().with("Chat-Prod", PLAIN);
    Prices second = first.with("chat-prod", FULL);

    assertThat(first.of("CHAT-prod", Instant.EPOCH)).contains(PLAIN);
    assertThat(second.of("Chat-Prod", Instant.EPOCH)).contains(FULL);
    assertThat(second.of("chat-prod-2", Instant.EPOCH)).isEmpty();
  }

  @Property
  void picosAreTheExactCostOrSaturate(
      @ForAll("prices") Price price, @ForAll("usages") TokenUsage usage) {
    BigDecimal picos = price.cost(usage).movePointRight(12);

    assertThat(price.picoCost(usage))
        .isEqualTo(picos.min(BigDecimal.valueOf(Long.MAX_VALUE)).longValueExact());
  }

  @Property(tries = 3_000)
  void noUsageWithinTheBoundsCostsMoreThanTheWorstCase(
      @ForAll("prices") Price price,
      @ForAll("usages") TokenUsage usage,
      @ForAll("counts") long moreInput,
      @ForAll("counts") long moreOutput) {
    assertThat(price.picoCost(usage))
        .isLessThanOrEqualTo(price.picoCostAtMost(usage.input(), usage.output()))
        .isLessThanOrEqualTo(
            price.picoCostAtMost(usage.input() + moreInput, usage.output() + moreOutput));
  }

  @Property(tries = 300)
  void someUsageCostsExactlyTheWorstCase(
      @ForAll("prices") Price price,
      @ForAll @LongRange(max = 60) long input,
      @ForAll("counts") long out) {
    long dearest =
        LongStream.rangeClosed(0, input)
            .flatMap(
                in ->
                    List.of(
                            TokenUsage.of(in, out),
                            TokenUsage.of(in, out).withCache(in, 0),
                            TokenUsage.of(in, out).withCache(0, in),
                            TokenUsage.of(in, out).withCache(0, in).withHourCacheWrite(in))
                        .stream()
                        .flatMapToLong(
                            u ->
                                LongStream.of(
                                    price.picoCost(u), price.picoCost(u.withReasoning(out)))))
            .max()
            .orElseThrow();

    assertThat(price.picoCostAtMost(input, out)).isEqualTo(dearest);
  }

  @Provide
  Arbitrary<Long> counts() {
    return Arbitraries.oneOf(
        Arbitraries.longs().between(0, 60), Arbitraries.longs().between(0, MOST));
  }

  @Provide
  Arbitrary<TokenUsage> usages() {
    return counts()
        .list()
        .ofSize(6)
        .map(
            n ->
                new TokenUsage(n.get(0), n.get(1), n.get(2), n.get(3), n.get(4))
                    .withHourCacheWrite(n.get(5)));
  }

  /** Rates and tiers in any order of dearness. */
  @Provide
  Arbitrary<Price> prices() {
    Arbitrary<Price> flat =
        counts()
            .map(picos -> BigDecimal.valueOf(picos, 6))
            .list()
            .ofSize(7)
            .map(
                r ->
                    Price.perMillion(r.get(0), r.get(1))
                        .withCacheRead(r.get(2))
                        .withCacheWrite(r.get(3))
                        .withHourCacheWrite(r.get(4))
                        .withReasoning(r.get(5))
                        .withFee(r.get(6)));
    return Combinators.combine(flat, flat, flat)
        .as((first, second, third) -> first.above(20, second).above(40, third));
  }

  @Test
  void audioIsChargedOnceAtItsOwnRatesAndSearchesByTheirFee() {
    Price price =
        Price.perMillion(new BigDecimal("1"), new BigDecimal("2"))
            .withCacheRead(new BigDecimal("0.1"))
            .withAudio(new BigDecimal("10"), new BigDecimal("3"), new BigDecimal("20"))
            .withWebSearchFee(new BigDecimal("0.01"));
    TokenUsage usage = TokenUsage.of(1_000, 100).withCache(600, 0).withAudio(500, 400, 30);

    // 300 of text and 100 of audio are fresh, 200 and 400 are read, and 70 and 30 are put out.
    assertThat(price.cost(usage)).isEqualTo("0.00326");
    assertThat(price.cost(usage.withWebSearches(3))).isEqualTo("0.03326");
    assertThat(price.picoCost(TokenUsage.of(1_000, 100).withAudio(9_999, 9_999, 9_999)))
        .isEqualTo(price.picoCostAtMost(1_000, 100));
  }
}
