package dev.llmbulkhead.examples.manual;

import module dev.llmbulkhead;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Instant;

/** The code of the manual's page on prices. */
final class Pricing {
  private Pricing() {}

  static BigDecimal cost() {
    Price price = Prices.builtIn().of("gpt-4o", Instant.now()).orElseThrow();
    BigDecimal dollars = price.cost(TokenUsage.of(10_000, 500).withCache(8_000, 0)); // 0.02
    return dollars;
  }

  static Prices own() {
    Price longContext = Price.perMillion(new BigDecimal("5"), new BigDecimal("22.50"));
    Price agreed =
        Price.perMillion(new BigDecimal("2.50"), new BigDecimal("15"))
            .withCacheRead(new BigDecimal("0.25"))
            .above(272_000, longContext.withCacheRead(new BigDecimal("0.50")));
    Prices prices = Prices.builtIn().with("chat-prod", agreed);
    return prices;
  }

  static Prices fromFile() throws IOException {
    Prices prices = Prices.read(Path.of("data_slim.json"), "azure");
    return prices;
  }
}
