package dev.llmbulkhead.wire.feedback;

import dev.llmbulkhead.quota.Meter;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What the name of a header, or of an error's member, says about its value.
 *
 * @param series the rest of the name, which the figures of one limit share
 * @param meter what the limit counts, if the name says
 * @param period the limit's period, if the name says
 * @param unit of a bare span of time, if the name says
 */
record Label(
    Figure figure,
    String series,
    @Nullable Meter meter,
    @Nullable Duration period,
    @Nullable String unit) {

  enum Figure {
    LIMIT,
    REMAINING,
    RESET,
    PERIOD,
    /** A list of limits with parameters, as in the IETF's RateLimit and RateLimit-Policy. */
    LIST,
    WAIT,
    /** Not about a limit, but looked up by its {@link Label#series}. */
    CLUE,
    NONE
  }

  static final String DATE = "date";
  static final String SHOULD_RETRY = "x should retry";
  static final String AZURE_REGION = "x ms region";
  static final String GROQ_REGION = "x groq region";

  private static final Label NONE = plain(Figure.NONE, "");
  private static final int MAX_NAME_CHARS = 100;
  private static final int MAX_REMEMBERED = 1024;

  /** Servers repeat the same few names, so a reply costs one look-up for each header. */
  private static final Map<String, Label> REMEMBERED = new ConcurrentHashMap<>();

  private static final Pattern WAIT = Words.anyWord("retry ?(?:after|in|delay)");
  private static final Pattern MARK = Words.anyWord("rate ?limits?|quota|throttle");
  private static final Pattern MILLIS = Words.anyWord("ms|millis(?:econds)?");
  private static final Pattern TIME_WORD =
      Pattern.compile(
          " (?:ms|millis(?:econds)?|s|secs|seconds|after|at|in|time(?:stamp)?|epoch)\\b");
  private static final Pattern FIGURE_WORD =
      Words.anyWord(
          "(remain(?:ing|s)?|left|available)|(resets?)|(renewal ?period|window|period|interval)"
              + "|(policy)|(used|consumed|current|requested)");
  private static final Pattern LIMIT_WORD = Words.anyWord("limit|max");

  /** A name with no meter counts requests, unless another word may name what it does count. */
  private static final Pattern SCOPE_AND_PERIOD =
      Pattern.compile(
          "(?: (?:per|api|key|user|org(?:anization)?|project|team|account|client|app|model|ip"
              + "|global|"
              + Words.PERIOD
              + "))*");

  static Label of(String name) {
    Label label = REMEMBERED.get(name);
    if (label != null || name.length() > MAX_NAME_CHARS) {
      return label == null ? NONE : label;
    }
    if (REMEMBERED.size() >= MAX_REMEMBERED) {
      REMEMBERED.clear();
    }
    label = read(Words.of(name));
    REMEMBERED.put(name, label);
    return label;
  }

  private static Label read(String name) {
    Matcher wait = WAIT.matcher(name);
    if (wait.find()) {
      return new Label(Figure.WAIT, "", null, null, unitIn(name.substring(wait.end())));
    }
    return switch (name) {
      case DATE, SHOULD_RETRY, AZURE_REGION, GROQ_REGION -> plain(Figure.CLUE, name);
      default ->
          // Mistral's and Together's older names for their limits on tokens.
          readLimit(name.replaceAll("rate ?limit ?by ?size|tokenlimit", "ratelimit tokens"));
    };
  }

  private static Label readLimit(String name) {
    Matcher mark = MARK.matcher(name);
    boolean marked = mark.find();
    String vendor = marked ? name.substring(0, mark.start()) : "";
    String rest = marked ? name.substring(mark.end()) : " " + name;
    Figure figure = rest.isEmpty() ? Figure.LIST : figureIn(rest);
    String unit = null;
    if (figure == Figure.RESET || figure == Figure.PERIOD) {
      unit = unitIn(rest);
      rest = TIME_WORD.matcher(rest).replaceAll("");
    }
    // Without the mark, only a plain word tells a limit from a count, as in "x-prompt-tokens".
    boolean plainlyALimit = marked || figure != Figure.LIMIT || name.contains("limit");
    rest = LIMIT_WORD.matcher(FIGURE_WORD.matcher(rest).replaceAll("")).replaceAll("");
    rest = rest.replaceAll(" +", " ").stripTrailing();
    String series = vendor + rest;
    Meter meter = Words.meter(series);
    boolean countsRequests = marked && SCOPE_AND_PERIOD.matcher(rest).matches();
    if (!plainlyALimit || Words.areUnmetered(series) || (meter == null && !countsRequests)) {
      return NONE;
    }
    return new Label(figure, series, meter, Words.period(series), unit);
  }

  private static Figure figureIn(String words) {
    Matcher word = FIGURE_WORD.matcher(words);
    if (!word.find()) {
      return Figure.LIMIT;
    }
    Figure[] byGroup = {Figure.REMAINING, Figure.RESET, Figure.PERIOD, Figure.LIST};
    for (int i = 0; i < byGroup.length; i++) {
      if (word.group(i + 1) != null) {
        return byGroup[i];
      }
    }
    return Figure.NONE;
  }

  private static @Nullable String unitIn(String words) {
    if (MILLIS.matcher(words).find()) {
      return "ms";
    }
    return words.matches(".* (?:s|secs|seconds)\\b.*") ? "s" : null;
  }

  private static Label plain(Figure figure, String series) {
    return new Label(figure, series, null, null, null);
  }
}
