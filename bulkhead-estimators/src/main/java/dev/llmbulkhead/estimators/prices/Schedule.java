package dev.llmbulkhead.estimators.prices;

import dev.llmbulkhead.usage.Price;
import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetTime;
import java.time.ZoneOffset;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One model's price over time.
 *
 * @param price wrapped once, so that a look-up allocates nothing
 * @param otherwise what holds when {@code applies} is false, or null if this price always holds
 */
record Schedule(Optional<Price> price, Predicate<Instant> applies, @Nullable Schedule otherwise) {
  static final Schedule NONE = always(Optional.empty());

  private static final int DAY_SECONDS = 86_400;

  static Schedule always(Optional<Price> price) {
    return new Schedule(price, at -> true, null);
  }

  /** Returns a copy in which {@code other} holds whenever {@code when} is true. */
  Schedule except(Predicate<Instant> when, Optional<Price> other) {
    return new Schedule(other, when, this);
  }

  Optional<Price> priceAt(Instant at) {
    return otherwise == null || applies.test(at) ? price : otherwise.priceAt(at);
  }

  /** Is true from the start of a day in UTC, such as 2026-03-13. */
  static Predicate<Instant> from(String date) {
    Instant start = LocalDate.parse(date).atStartOfDay().toInstant(ZoneOffset.UTC);
    return at -> !at.isBefore(start);
  }

  /** Is true each day from a time such as 16:30Z until just before another, even over midnight. */
  static Predicate<Instant> daily(String start, String end) {
    int first = utcSecond(start);
    int length = Math.floorMod(utcSecond(end) - first, DAY_SECONDS);
    return at -> Math.floorMod(at.getEpochSecond() - first, DAY_SECONDS) < length;
  }

  private static int utcSecond(String time) {
    return OffsetTime.parse(time)
        .withOffsetSameInstant(ZoneOffset.UTC)
        .toLocalTime()
        .toSecondOfDay();
  }
}
