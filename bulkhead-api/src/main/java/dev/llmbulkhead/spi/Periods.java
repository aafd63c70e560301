package dev.llmbulkhead.spi;

import java.math.BigDecimal;
import java.time.Duration;

/** Lengths of time as people read them, exactly and in one unit. */
public final class Periods {
  private static final long MINUTE = 60;
  private static final long HOUR = 60 * MINUTE;
  private static final long DAY = 24 * HOUR;

  private Periods() {}

  /** Returns words such as "1 minute", "90 seconds", "24 hours" or "30 days". */
  public static String words(Duration length) {
    long seconds = length.getSeconds();
    int nanos = length.getNano();
    if (nanos != 0 || seconds == 0 || seconds % MINUTE != 0) {
      var exact = BigDecimal.valueOf(seconds).add(BigDecimal.valueOf(nanos, 9));
      return count(exact.stripTrailingZeros().toPlainString(), "second");
    }
    // A plain "day" is the calendar's.
    if (seconds % DAY == 0 && seconds != DAY) {
      return count(Long.toString(seconds / DAY), "day");
    }
    return seconds % HOUR == 0
        ? count(Long.toString(seconds / HOUR), "hour")
        : count(Long.toString(seconds / MINUTE), "minute");
  }

  /** Returns what follows "per", such as "minute" or "90 seconds". */
  public static String afterPer(Duration period) {
    String words = words(period);
    return words.startsWith("1 ") ? words.substring(2) : words;
  }

  private static String count(String number, String unit) {
    return number + " " + unit + (number.equals("1") || number.equals("-1") ? "" : "s");
  }
}
