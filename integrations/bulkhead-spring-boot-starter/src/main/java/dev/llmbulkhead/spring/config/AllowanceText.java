package dev.llmbulkhead.spring.config;

import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.convert.DurationStyle;

/** Reads limits such as {@code 1M tokens per 24h} and {@code 25 per month in Europe/Paris}. */
public final class AllowanceText {
  private static final Pattern LIMIT =
      Pattern.compile(
          "(?i)(\\S+)(?:\\s+(requests|tokens|(?:in|out)put[ _-]tokens))?\\s+per\\s+(\\S.*)");

  /** What an allowance prints, so that it can be pasted back. A bare "day" is the calendar's. */
  private static final Pattern ROLLING =
      Pattern.compile("(?!days?$)(?:(\\d{1,9}(?:\\.\\d+)?)\\s*)?(second|minute|hour|day)s?");

  private AllowanceText() {}

  /**
   * Returns {@code limits} with other limits on requests and tokens, and on money. A list that is
   * null leaves its kind as it is.
   *
   * @param prefix is "tenant" for the settings {@code tenantQuota} and {@code tenantSpend}
   */
  static List<Allowance> replace(
      List<Allowance> limits,
      String prefix,
      @Nullable List<String> quota,
      @Nullable List<String> spend) {
    Stream<Allowance> kept =
        limits.stream().filter(limit -> (limit.unit() == Unit.MONEY ? spend : quota) == null);
    return Stream.of(
            kept,
            quota(prefix.isEmpty() ? "quota" : prefix + "Quota", quota).stream(),
            spend(prefix.isEmpty() ? "spend" : prefix + "Spend", spend).stream())
        .flatMap(Function.identity())
        .toList();
  }

  /** Reads limits on requests and tokens. */
  public static List<Allowance> quota(String setting, @Nullable List<String> texts) {
    return read(setting, texts, false, "'60 requests per minute' or '1M tokens per day'");
  }

  /** Reads limits on money. */
  public static List<Allowance> spend(String setting, @Nullable List<String> texts) {
    return read(setting, texts, true, "'25 per month' or '0.50 per day in Europe/Paris'");
  }

  private static List<Allowance> read(
      String setting, @Nullable List<String> texts, boolean ofMoney, String examples) {
    var limits = new ArrayList<Allowance>();
    for (String text : Objects.requireNonNullElse(texts, List.<String>of())) {
      Matcher parts = LIMIT.matcher(text.strip());
      if (!parts.matches() || (parts.group(2) == null) != ofMoney) {
        throw new IllegalArgumentException(
            "%s has '%s', but each limit must be like %s".formatted(setting, text, examples));
      }
      try {
        Unit unit = ofMoney ? Unit.MONEY : unit(parts.group(2));
        limits.add(new Allowance(unit, amount(unit, parts.group(1)), cycle(parts.group(3))));
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(setting + " has '" + text + "': " + e.getMessage(), e);
      }
    }
    return limits;
  }

  /** Reads a unit's name, in any letter case and with any mark between its words. */
  public static Unit unit(@Nullable String text) {
    return Stream.of(Unit.values())
        .filter(unit -> Key.lettersOf(unit.name()).equals(Key.lettersOf(String.valueOf(text))))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "unit is '%s', but must be one of %s".formatted(text, List.of(Unit.values()))));
  }

  /** Reads an exact amount of money, or a count such as 450k. */
  public static BigDecimal amount(Unit unit, @Nullable String text) {
    String amount = String.valueOf(text).strip();
    if (unit != Unit.MONEY) {
      return BigDecimal.valueOf(Values.count("amount", amount));
    }
    if (!amount.matches("\\d[\\d_]*(\\.\\d+)?")) {
      throw new IllegalArgumentException(
          "amount is '%s', but must be a plain number, such as 25 or 0.50".formatted(amount));
    }
    return new BigDecimal(amount.replace("_", ""));
  }

  private static Cycle cycle(String text) {
    String period = text.toLowerCase(Locale.ROOT);
    Matcher words = ROLLING.matcher(period);
    if (words.matches()) {
      Duration unit = DurationStyle.SIMPLE.parse("1" + words.group(2).charAt(0));
      var count = new BigDecimal(Objects.requireNonNullElse(words.group(1), "1"));
      return Cycle.rolling(
          Duration.ofMillis(count.multiply(BigDecimal.valueOf(unit.toMillis())).longValue()));
    }
    return period.matches("\\d+(ms|s|m|h|d)")
        ? Cycle.rolling(DurationStyle.SIMPLE.parse(period))
        : Cycle.parse(text);
  }
}
