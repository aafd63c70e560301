package dev.llmbulkhead.estimators.prices;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.usage.Price;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.regex.Pattern;

/**
 * The table in {@code list-prices.txt}, which opens with its format. Names match whole and never by
 * prefix, because gpt-5-pro costs twelve times what gpt-5 does.
 */
final class BuiltInTable {
  private static final Pattern BEDROCK_REGION =
      Pattern.compile("^(?:global|us|us-gov|eu|apac|au|jp|ca|in)\\.");

  /** What Bedrock asks for keeping the calls of newer models within one geography. */
  private static final BigDecimal REGIONAL = new BigDecimal("1.1");

  private static final List<BiFunction<Price, BigDecimal, Price>> CACHE_COLUMNS =
      List.of(Price::withCacheRead, Price::withCacheWrite, Price::withHourCacheWrite);

  private final Map<String, Schedule> schedules = new HashMap<>();

  BuiltInTable() {
    try (InputStream table =
        Objects.requireNonNull(
            BuiltInTable.class.getResourceAsStream("list-prices.txt"), "list-prices.txt")) {
      new String(table.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> !line.isBlank() && !line.startsWith("#"))
          .forEach(this::addRow);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  Optional<Schedule> find(String sent) {
    String name = ModelNames.withoutPath(ModelNames.withoutGateway(sent));
    String model = BEDROCK_REGION.matcher(name).replaceFirst("");
    Optional<Schedule> global =
        name.startsWith("global.") ? listed("global." + model) : Optional.empty();
    return global.or(() -> listed(model));
  }

  /** Tries the most exact form first, as a snapshot may have a row of its own. */
  private Optional<Schedule> listed(String name) {
    String model = ModelNames.withoutBedrockVersion(name);
    return row(name).or(() -> row(model)).or(() -> row(ModelNames.withoutSnapshot(model)));
  }

  private Optional<Schedule> row(String name) {
    return Optional.ofNullable(schedules.get(key(name)));
  }

  /** Versions are written both as 4.5 and as 4-5. */
  private static String key(String name) {
    return name.replace('.', '-');
  }

  private void addRow(String line) {
    String[] sides = line.split("=", 2);
    for (String name : words(sides[0])) {
      if (name.startsWith("*")) {
        put("global." + name.substring(1), schedule(name, sides[1], BigDecimal.ONE));
        put(name.substring(1), schedule(name, sides[1], REGIONAL));
      } else {
        put(name, schedule(name, sides[1], BigDecimal.ONE));
      }
    }
  }

  private void put(String name, Schedule schedule) {
    if (schedules.put(key(name), schedule) != null) {
      throw new IllegalStateException(name + " is listed twice");
    }
  }

  private static Schedule schedule(String model, String text, BigDecimal factor) {
    String[] clauses = text.split(";", -1);
    Price price = price(model, clauses[0], factor);
    Schedule schedule = Schedule.always(Optional.of(price));
    for (int i = 1; i < clauses.length; i++) {
      String[] sides = clauses[i].split(": ", 2);
      List<String> when = words(sides[0]);
      Price other = price(model, sides[1], factor);
      schedule =
          switch (when.getFirst()) {
            case "above" ->
                Schedule.always(Optional.of(price.above(Long.parseLong(when.get(1)), other)));
            case "from" -> schedule.except(Schedule.from(when.get(1)), Optional.of(other));
            case "daily" ->
                schedule.except(Schedule.daily(when.get(1), when.get(2)), Optional.of(other));
            default -> throw new IllegalStateException("Unknown clause: " + clauses[i]);
          };
    }
    return schedule;
  }

  private static Price price(String model, String text, BigDecimal factor) {
    String[] kinds = text.split(" audio ", 2);
    List<BigDecimal> rates = rates(kinds[0], factor);
    Price price = Price.perMillion(rates.get(0), rates.get(1));
    for (int column = 2; column < rates.size(); column++) {
      price = CACHE_COLUMNS.get(column - 2).apply(price, rates.get(column));
    }
    if (kinds.length > 1) {
      List<BigDecimal> audio = rates(kinds[1], factor);
      price = price.withAudio(audio.get(0), audio.get(2), audio.get(1));
    }
    return SearchFees.addTo(price, model);
  }

  private static List<BigDecimal> rates(String text, BigDecimal factor) {
    return words(text).stream().map(rate -> new BigDecimal(rate).multiply(factor)).toList();
  }

  private static List<String> words(String text) {
    return List.of(text.strip().split(" +", -1));
  }
}
