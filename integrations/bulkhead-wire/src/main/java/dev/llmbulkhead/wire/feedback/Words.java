package dev.llmbulkhead.wire.feedback;

import dev.llmbulkhead.quota.Meter;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The words in which providers name a limit, whether in a header, an id or a sentence. */
final class Words {
  static final Duration MINUTE = Duration.ofMinutes(1);
  static final Duration DAY = Duration.ofDays(1);

  /** A period, such as "min", "10 second", "1h" or "daily". */
  static final String PERIOD =
      "(?:(?:\\d{1,6} ?)?(?:sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?|weeks?|months?)"
          + "|\\d{1,6} ?[smhd]|hourly|daily|weekly|monthly)";

  /** A meter and a period in one, such as "rpm" or "otpm". */
  static final String ACRONYM = "(?:[rq]|[io]?t)p[smhd]";

  private static final Pattern BREAK = Pattern.compile("[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])");
  private static final Pattern PERIOD_WORD = anyWord(PERIOD + "|" + ACRONYM);
  private static final Pattern TOKENS = anyWord("tokens?|tok|[io]?tp[smhd]");
  private static final Pattern REQUESTS = anyWord("req(?:uest)?s?|calls?|queries|[rq]p[smhd]");
  private static final Pattern INPUT = anyWord("input|prompt|itp[smhd]");
  private static final Pattern OUTPUT = anyWord("output|completion|generat(?:ed|ion)|otp[smhd]");

  /** Limits that are no rate, or that bind only some calls or some of a call's tokens. */
  private static final Pattern UNMETERED =
      anyWord(
          "parallel|concurren\\w+|inflight|images?|audio|video|bytes|cost|batch|priority|fast"
              + "|(?:un)?cached?|reasoning");

  private Words() {}

  /** Returns a name's words, in lower case with one space between. */
  static String of(String name) {
    return BREAK.matcher(name).replaceAll(" ").strip().toLowerCase(Locale.ROOT);
  }

  static Pattern anyWord(String alternatives) {
    return Pattern.compile("\\b(?:" + alternatives + ")\\b");
  }

  static boolean areUnmetered(String words) {
    return UNMETERED.matcher(words).find();
  }

  static @Nullable Meter meter(String words) {
    if (!TOKENS.matcher(words).find()) {
      return REQUESTS.matcher(words).find() ? Meter.REQUESTS : null;
    }
    boolean input = INPUT.matcher(words).find();
    if (input == OUTPUT.matcher(words).find()) {
      return Meter.TOKENS;
    }
    return input ? Meter.INPUT_TOKENS : Meter.OUTPUT_TOKENS;
  }

  static @Nullable Duration period(String words) {
    Matcher found = PERIOD_WORD.matcher(words);
    if (!found.find()) {
      return null;
    }
    String word = found.group();
    String digits = word.replaceAll("\\D", "");
    String unit = word.matches(ACRONYM) ? word.substring(word.length() - 1) : word;
    unit = unit.substring(digits.length()).strip();
    Duration one =
        switch (unit.charAt(0)) {
          case 's' -> Duration.ofSeconds(1);
          case 'h' -> Duration.ofHours(1);
          case 'd' -> DAY;
          case 'w' -> Duration.ofDays(7);
          default -> unit.startsWith("mo") ? Duration.ofDays(30) : MINUTE;
        };
    return digits.isEmpty() ? one : one.multipliedBy(Long.parseLong(digits));
  }
}
