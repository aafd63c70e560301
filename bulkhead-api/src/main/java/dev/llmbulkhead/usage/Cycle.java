package dev.llmbulkhead.usage;

import dev.llmbulkhead.spi.Checks;
import java.time.DateTimeException;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAdjuster;
import java.time.temporal.TemporalAdjusters;
import java.util.Locale;
import java.util.Objects;

/**
 * The span of time over which an {@link Allowance} counts: a calendar day, week or month in a zone,
 * or a rolling period. A call counts in the cycle in which it was admitted.
 *
 * <p>A clock that steps back by less than a day opens no cycle again: the bulkhead's runs a little
 * slow until it has caught up.
 *
 * @param kind how it starts anew
 * @param zone whose calendar it follows; always UTC for a rolling period
 * @param length the rolling period, from a millisecond to ten years; else always 1, 7 or 31 days
 */
public record Cycle(Kind kind, ZoneId zone, Duration length) {
  private static final Duration LONGEST = Duration.ofDays(3_660);

  /** A rolling period keeps its charges in this many slices, so its memory is bounded. */
  private static final int SLICES = 64;

  /** How a cycle starts anew. */
  public enum Kind {
    /** At midnight. */
    DAY,
    /** At the start of Monday. */
    WEEK,
    /** At the start of the first of the month. */
    MONTH,
    /** Charge by charge, each one period after its call. */
    ROLLING
  }

  /** Checks the period, and gives equal cycles equal components. */
  public Cycle {
    zone =
        kind == Kind.ROLLING ? ZoneOffset.UTC : Objects.requireNonNull(zone, "zone").normalized();
    length =
        switch (kind) {
          case DAY -> Duration.ofDays(1);
          case WEEK -> Duration.ofDays(7);
          case MONTH -> Duration.ofDays(31);
          case ROLLING -> Objects.requireNonNull(length, "period").truncatedTo(ChronoUnit.MILLIS);
        };
    if (!length.isPositive() || length.compareTo(LONGEST) > 0) {
      throw Checks.invalid("period", length, "from a millisecond to ten years");
    }
  }

  /** Returns the days of a zone, from midnight to midnight. */
  public static Cycle day(ZoneId zone) {
    return new Cycle(Kind.DAY, zone, Duration.ZERO);
  }

  /** Returns the weeks of a zone, which begin on Monday. */
  public static Cycle week(ZoneId zone) {
    return new Cycle(Kind.WEEK, zone, Duration.ZERO);
  }

  /** Returns the months of a zone. */
  public static Cycle month(ZoneId zone) {
    return new Cycle(Kind.MONTH, zone, Duration.ZERO);
  }

  /**
   * Returns a period that rolls: no span of this length gets more than the allowance. A charge
   * lapses one period after its call, or with a later call that came within a 64th of the period.
   */
  public static Cycle rolling(Duration period) {
    return new Cycle(Kind.ROLLING, ZoneOffset.UTC, period);
  }

  /**
   * Reads what {@link #toString} wrote: {@code month in Europe/Paris}, or {@code PT24H} for a
   * rolling period. A {@code day}, {@code week} or {@code month} with no zone is in UTC.
   */
  public static Cycle parse(String text) {
    String[] parts = text.strip().split("(?i)\\s+in\\s+", 2);
    try {
      ZoneId zone = parts.length == 1 ? ZoneOffset.UTC : ZoneId.of(parts[1]);
      return switch (parts[0].toLowerCase(Locale.ROOT)) {
        case "day" -> day(zone);
        case "week" -> week(zone);
        case "month" -> month(zone);
        default -> rolling(Duration.parse(text.strip()));
      };
    } catch (DateTimeException e) {
      throw Checks.invalid(
          "cycle", "'" + text + "'", "like 'day', 'month in Europe/Paris' or 'PT24H'");
    }
  }

  /** Returns this calendar's cycle in another zone. A rolling period has none, and stays. */
  public Cycle in(ZoneId zone) {
    return new Cycle(kind, zone, length);
  }

  /** Returns when a charge that is made at {@code now} lapses. Both are epoch milliseconds. */
  public long lapseOf(long now) {
    if (kind == Kind.ROLLING) {
      return now + length.toMillis();
    }
    TemporalAdjuster next =
        switch (kind) {
          case MONTH -> TemporalAdjusters.firstDayOfNextMonth();
          case WEEK -> TemporalAdjusters.next(DayOfWeek.MONDAY);
          default -> date -> date.plus(1, ChronoUnit.DAYS);
        };
    LocalDate day = LocalDate.ofInstant(Instant.ofEpochMilli(now), zone);
    long start;
    // Where clocks go back across midnight, a date comes round again after the next has begun.
    do {
      day = day.with(next);
      start = day.atStartOfDay(zone).toInstant().toEpochMilli();
    } while (start <= now);
    return start;
  }

  /**
   * Returns the width of a slice in milliseconds. A store keeps the charges whose times of lapse
   * give the same quotient as one, which lapses with the last of them.
   */
  public long sliceMillis() {
    return kind == Kind.ROLLING ? Math.max(1, length.toMillis() / SLICES) : 1;
  }

  /** Returns the form that {@link #parse} reads, which stores keep and so never changes. */
  @Override
  public String toString() {
    String place = zone.equals(ZoneOffset.UTC) ? "UTC" : zone.getId();
    return kind == Kind.ROLLING
        ? length.toString()
        : kind.name().toLowerCase(Locale.ROOT) + " in " + place;
  }
}
