package dev.llmbulkhead.estimators.prices;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import java.time.Instant;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;

/**
 * Matches each name against a table once. Names are users' text, so few and short ones are kept.
 */
final class CachedPrices implements Prices {
  private static final int MOST_NAMES = 1_000;

  /** The longest model id that any provider takes, which is Bedrock's. */
  private static final int LONGEST_NAME = 2_048;

  private final LoadingCache<String, Schedule> schedules;

  /** Takes a table that is asked for names in lower case, with no white space around them. */
  CachedPrices(Function<String, Optional<Schedule>> table) {
    schedules =
        Caffeine.newBuilder()
            .maximumSize(MOST_NAMES)
            .executor(Runnable::run)
            .build(
                name -> table.apply(name.strip().toLowerCase(Locale.ROOT)).orElse(Schedule.NONE));
  }

  @Override
  public Optional<Price> of(String model, Instant at) {
    return model.length() > LONGEST_NAME ? Optional.empty() : schedules.get(model).priceAt(at);
  }

  @Override
  public Optional<Price> ofReply(String model, String served, Instant at) {
    return ModelNames.isBedrockIdOf(model, served)
        ? Prices.super.ofReply(model, served, at)
        : of(served, at).or(() -> of(model, at));
  }
}
