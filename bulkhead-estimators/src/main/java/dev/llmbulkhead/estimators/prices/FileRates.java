package dev.llmbulkhead.estimators.prices;

import dev.llmbulkhead.usage.Price;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Reads one model's {@code prices} in a genai-prices file. */
final class FileRates {
  private static final int MOST_VARIATIONS = 100;
  private static final String INPUT = "input_mtok";
  private static final List<String> MEDIA = List.of("image", "video");

  private final Json rates;
  private final String model;

  /**
   * Usage does not say which tokens were pictures. Where most are, the dearest rate is the safe
   * one.
   */
  private final boolean makesMedia;

  private FileRates(Json rates, String model) {
    this.model = model;
    this.rates = rates;
    makesMedia = MEDIA.stream().anyMatch(kind -> rates.get("output_" + kind + "_mtok").isPresent());
  }

  /** Of a list of prices, the last whose constraint is met holds, or else the first. */
  static Schedule schedule(Json model) {
    Json prices = model.get("prices");
    String id = model.get("id").isPresent() ? model.get("id").text() : "";
    if (!prices.isList()) {
      return Schedule.always(price(prices, id));
    }
    Schedule schedule = null;
    for (Json entry : few(prices)) {
      Predicate<Instant> when = constraint(entry.get("constraint"));
      Optional<Price> price = price(entry.get("prices"), id);
      schedule = schedule == null ? Schedule.always(price) : schedule.except(when, price);
    }
    return schedule == null ? Schedule.NONE : schedule;
  }

  private static Predicate<Instant> constraint(Json constraint) {
    if (!constraint.isPresent()) {
      return at -> true;
    }
    Set<String> keys = new HashSet<>(constraint.keys());
    keys.remove("type");
    String rule = "a start_date such as 2026-03-13, or a start_time and end_time such as 16:30:00Z";
    try {
      if (keys.equals(Set.of("start_date"))) {
        return Schedule.from(constraint.get("start_date").text());
      }
      if (keys.equals(Set.of("start_time", "end_time"))) {
        return Schedule.daily(
            constraint.get("start_time").text(), constraint.get("end_time").text());
      }
    } catch (DateTimeException e) {
      throw constraint.mustBe(rule + ". " + e.getMessage());
    }
    throw constraint.mustBe(rule);
  }

  /** A model that is not priced by its input tokens has no price that we can work out. */
  private static Optional<Price> price(Json rates, String model) {
    return rates.isPresent() && rates.get(INPUT).isPresent()
        ? Optional.of(new FileRates(rates, model).withTiers())
        : Optional.empty();
  }

  /** Each rate has tiers of its own in the file, where a price has one list for all. */
  private Price withTiers() {
    List<Long> starts =
        rates.keys().stream()
            .filter(key -> key.endsWith("_mtok"))
            .flatMap(key -> tiers(rates.get(key)))
            .map(FileRates::start)
            .distinct()
            .sorted()
            .toList();
    if (starts.size() > MOST_VARIATIONS) {
      throw rates.mustBe("one with at most " + MOST_VARIATIONS + " tiers");
    }
    Price price = priceFor(0);
    for (long start : starts) {
      price = price.above(start, priceFor(start + 1));
    }
    return price;
  }

  private Price priceFor(long input) {
    Price price =
        Price.perMillion(
            dearest("input_%smtok", input).orElseThrow(),
            dearest("output_%smtok", input).orElse(BigDecimal.ZERO));
    price = dearest("cache_%sread_mtok", input).map(price::withCacheRead).orElse(price);
    price = rate("cache_write_mtok", input).map(price::withCacheWrite).orElse(price);
    price = rate("cache_write_1h_mtok", input).map(price::withHourCacheWrite).orElse(price);
    price = rate("output_reasoning_mtok", input).map(price::withReasoning).orElse(price);
    price = fee("requests_kcount").map(price::withFee).orElse(price);
    price = withAudio(price, input);
    // The file lists few of the search fees that there are.
    return fee("web_searches_kcount")
        .map(price::withWebSearchFee)
        .orElse(SearchFees.addTo(price, model));
  }

  /** Cached audio with no rate of its own costs what other cached input does, or else audio. */
  private Price withAudio(Price price, long input) {
    Optional<BigDecimal> heard = rate("input_audio_mtok", input);
    Optional<BigDecimal> spoken = rate("output_audio_mtok", input);
    if (heard.isEmpty() && spoken.isEmpty()) {
      return price;
    }
    BigDecimal fresh = heard.or(() -> dearest("input_%smtok", input)).orElseThrow();
    return price.withAudio(
        fresh,
        rate("cache_audio_read_mtok", input)
            .or(() -> dearest("cache_%sread_mtok", input))
            .orElse(fresh),
        spoken.or(() -> dearest("output_%smtok", input)).orElse(BigDecimal.ZERO));
  }

  private Optional<BigDecimal> fee(String key) {
    return rate(key, 0).map(perThousand -> perThousand.movePointLeft(3));
  }

  private Optional<BigDecimal> dearest(String keyFormat, long input) {
    Stream<String> media = makesMedia ? MEDIA.stream().map(kind -> kind + "_") : Stream.empty();
    return Stream.concat(Stream.of(""), media)
        .flatMap(kind -> rate(keyFormat.replace("%s", kind), input).stream())
        .max(Comparator.naturalOrder());
  }

  private Optional<BigDecimal> rate(String key, long input) {
    Json rate = rates.get(key);
    if (!rate.isPresent()) {
      return Optional.empty();
    }
    Json applying =
        tiers(rate)
            .filter(tier -> input > start(tier))
            .max(Comparator.comparingLong(FileRates::start))
            .map(tier -> tier.get("price"))
            .orElse(rate.isObject() ? rate.get("base") : rate);
    return Optional.of(applying.number().setScale(6, RoundingMode.CEILING));
  }

  private static Stream<Json> tiers(Json rate) {
    return rate.isObject() ? few(rate.get("tiers")).stream() : Stream.empty();
  }

  private static long start(Json tier) {
    return tier.get("start").number().longValue();
  }

  /** Prices and schedules are chains, which every call walks. */
  private static List<Json> few(Json list) {
    List<Json> items = list.items();
    if (items.size() > MOST_VARIATIONS) {
      throw list.mustBe("one of at most " + MOST_VARIATIONS + " items");
    }
    return items;
  }
}
