package dev.llmbulkhead.wire.feedback;

import static dev.llmbulkhead.quota.Feedback.UNKNOWN;
import static java.util.Objects.requireNonNullElse;

import dev.llmbulkhead.quota.Feedback.Limit;
import dev.llmbulkhead.quota.Meter;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The figures of one limit, gathered from several headers. Of each, the first value stands. */
final class Series {
  private final Label label;
  private long limit = UNKNOWN;
  private long remaining = UNKNOWN;
  private @Nullable Duration namedPeriod;
  private @Nullable String reset;
  private @Nullable String resetUnit;
  private boolean ignored;

  Series(Label label) {
    this.label = label;
    this.namedPeriod = label.period();
  }

  void add(Label.Figure figure, @Nullable String unit, String value) {
    switch (ignored ? Label.Figure.NONE : figure) {
      case LIMIT -> limit = limit != UNKNOWN ? limit : count(value);
      case REMAINING -> remaining = remaining != UNKNOWN ? remaining : remainder(value);
      case PERIOD -> {
        Duration span = Durations.parse(value, requireNonNullElse(unit, "s"));
        namedPeriod = span != null ? span : Words.period(Words.of(value));
      }
      case RESET -> {
        if (reset == null) {
          reset = value;
          resetUnit = unit;
        }
      }
      default -> {}
    }
  }

  /** Drops the figures that follow, since they are of something that no meter counts. */
  void ignore() {
    ignored = true;
  }

  boolean hasLimit(String value) {
    return limit != UNKNOWN && limit == count(value);
  }

  boolean isAnthropics() {
    return label.series().contains("anthropic");
  }

  /**
   * Says whether the reset is the time to try again. It is for a gateway's spent window; a
   * provider's bucket has room long before it is full.
   */
  boolean waitsForReset() {
    return label.meter() == null ? remaining <= 0 : limit == UNKNOWN && remaining == UNKNOWN;
  }

  Limit toLimit(Provider provider, ReplyHeaders reply) {
    Meter meter = requireNonNullElse(label.meter(), Meter.REQUESTS);
    Duration period = namedPeriod;
    if (period == null && isAnthropics()) {
      period = Words.MINUTE;
    } else if (period == null && provider == Provider.GROQ && meter == Meter.REQUESTS) {
      period = Words.DAY;
    }
    return new Limit(meter, limit, remaining, reset(provider, period, reply), period);
  }

  private @Nullable Duration reset(
      Provider provider, @Nullable Duration period, ReplyHeaders reply) {
    if (reset == null) {
      return null;
    }
    Duration span = reply.span(reset, requireNonNullElse(resetUnit, "s"));
    if (span == null || span.isZero() || resetUnit != null || !Durations.isBareSpan(reset)) {
      return span;
    }
    Duration asMillis = span.dividedBy(1000);
    boolean azure = provider == Provider.AZURE;
    boolean azuresNames = label.meter() != null && label.period() == null;
    Duration longest = requireNonNullElse(period, Words.MINUTE);
    if (azuresNames && limit > 0 && remaining != UNKNOWN) {
      // Azure writes seconds on some deployments and milliseconds on others. Either way the figure
      // is the time that its bucket takes to refill, which the other figures give too.
      double refillMillis = (double) (limit - remaining) / (double) limit * longest.toMillis();
      if (isNear(span.toMillis() / 1000.0, refillMillis)) {
        return asMillis;
      }
      if (isNear(span.toMillis() / 1000.0, refillMillis / 1000)) {
        return span;
      }
    }
    if (span.compareTo(longest.plusSeconds(1)) <= 0) {
      return azure && azuresNames ? null : span;
    }
    if (period == null && !azure) {
      return azuresNames ? null : span;
    }
    return asMillis.compareTo(longest) <= 0 ? asMillis : null;
  }

  /** Allows for rounding to whole units, and for calls that were counted in between. */
  private static boolean isNear(double figure, double expected) {
    return figure >= expected / 2 - 1 && figure <= expected * 2 + 1;
  }

  /** An overdrawn limit has nothing left, but Azure's -1 means that it does not know. */
  private static long remainder(String value) {
    return value.startsWith("-") && count(value.substring(1)) > 1 ? 0 : count(value);
  }

  /** Reads a whole number. A proxy may join a repeated header with commas; the first stands. */
  private static long count(String value) {
    int end = 0;
    while (end < value.length() && value.charAt(end) >= '0' && value.charAt(end) <= '9') {
      end++;
    }
    boolean ends = end == value.length() || ".,; ".indexOf(value.charAt(end)) >= 0;
    return end > 0 && end <= 18 && ends ? Long.parseLong(value, 0, end, 10) : UNKNOWN;
  }
}
