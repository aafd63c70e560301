package dev.llmbulkhead.spi;

import java.time.Duration;
import java.util.Objects;

/** Argument checks whose messages name the setting, the value and the rule. */
public final class Checks {
  /** The largest token figure: small enough that no sum of such figures overflows. */
  public static final long MAX_TOKENS = 1_000_000_000_000L;

  private Checks() {}

  /** Returns {@code value} if it is a valid token figure. */
  public static long tokens(String setting, long value) {
    if (value < 0 || value > MAX_TOKENS) {
      throw invalid(setting, value, "from 0 to 10^12");
    }
    return value;
  }

  /** Returns {@code value} if it is {@code least} or more. */
  public static int atLeast(String setting, int value, int least) {
    if (value < least) {
      throw invalid(setting, value, "at least " + least);
    }
    return value;
  }

  /** Returns {@code value} if it is zero or longer. */
  public static Duration notNegative(String setting, Duration value) {
    if (Objects.requireNonNull(value, setting).isNegative()) {
      throw invalid(setting, value, "zero or longer");
    }
    return value;
  }

  /** Returns {@code value} if it is longer than zero. */
  public static Duration positive(String setting, Duration value) {
    if (!Objects.requireNonNull(value, setting).isPositive()) {
      throw invalid(setting, value, "longer than zero");
    }
    return value;
  }

  /** Returns {@code value} if it holds more than white space. */
  public static String notBlank(String setting, String value) {
    if (Objects.requireNonNull(value, setting).isBlank()) {
      throw invalid(setting, '"' + value + '"', "not blank");
    }
    return value;
  }

  /** Returns the exception for a setting that breaks a rule. */
  public static IllegalArgumentException invalid(String setting, Object value, String rule) {
    Object shown = value instanceof Duration length ? Periods.words(length) : value;
    return new IllegalArgumentException(setting + " is " + shown + ", but must be " + rule);
  }
}
