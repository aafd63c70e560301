package dev.llmbulkhead.wire.feedback;

import static dev.llmbulkhead.quota.Feedback.UNKNOWN;

import dev.llmbulkhead.quota.Meter;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What the sentences of a 429 say, in anybody's wording. */
final class ErrorText {
  private static final String NUMBER = "(\\d{1,3}(?:,\\d{3}){1,4}|\\d{1,15})(?!\\d)";
  private static final String THEN_NUMBER =
      "(?: (?:of|is|was|about|around|approximately|tokens))*[:= ~\"']{1,4}" + NUMBER;
  private static final String UNIT =
      "(?:(?:input|prompt|output|completion|generated|total) )?(?:tokens?|req(?:uest)?s?|calls?)";
  private static final String RATE =
      "(?:%s(?: ?/ ?| (?:per|an?|every) )%s|(?:hourly|daily|monthly) %s|%s)\\b"
          .formatted(UNIT, Words.PERIOD, UNIT, Words.ACRONYM);

  private static final Pattern RATE_NAME = Pattern.compile("\\b" + RATE);
  private static final Pattern AMOUNT = Pattern.compile("\\b" + NUMBER + " ?" + RATE);
  private static final Pattern LIMIT =
      Pattern.compile("\\b(?:limit|quota|allowed|maximum)" + THEN_NUMBER);
  private static final Pattern USED =
      Pattern.compile("\\b(?:used|current(?: usage)?)" + THEN_NUMBER);
  private static final Pattern REMAINING = Pattern.compile("\\bremaining" + THEN_NUMBER);
  private static final Pattern REQUESTED =
      Pattern.compile(
          "\\b(?:requested|require[sd]|need(?:s|ed)|asks for|request (?:of|has|is|uses|size))"
              + THEN_NUMBER
              + "|\\b"
              + NUMBER
              + " (?:\\w+ )?tokens (?:were )?(?:requested|required|needed)");

  /** "Too many requests" is only the name of the status, whatever the limit. */
  private static final Pattern METER_NAME =
      Pattern.compile(
          "too many (?:\\w+ )?tokens|limit type: "
              + UNIT
              + "|\\b"
              + UNIT
              + " (?:rate )?(?:limit|quota)");

  private static final Pattern WAIT =
      Pattern.compile(
          "(?:(?:again|retry|resets?|available) (?:in|after)|wait(?: for)?):? (?:about )?(?=\\d)");
  private static final Pattern TIME =
      Pattern.compile(
          "(?:again|retry|resets?) (?:at|after|on):? (\\d{4}-\\d\\d-\\d\\d[t ][\\d:.]{8,18}(?:z|"
              + " utc|[+-]\\d\\d:\\d\\d))");
  private static final Pattern TOO_LARGE =
      Pattern.compile(
          "\\b(?:request|prompt|input|message|payload|entity) (?:is )?too (?:large|long|big)");

  private static final Pattern SENTENCE_END = Pattern.compile("[.!?]\\s|\\n");

  /** An ordinary 429 often goes on to advertise, so the bare mention of money proves nothing. */
  private static final Pattern ADVICE =
      Pattern.compile("https?:\\S+|\\b(?:add|buy|purchase|upgrade|check|increase|raise)\\b.*");

  private static final Pattern MONEY =
      Words.anyWord(
          "(?<!(?:token|request|retry|rate|limit)"
              + " )budgets?|spend(?:ing)?|credits?|balance|funds|wallet|(?:billing|cost|dollar)(?:"
              + " hard)? (?:limit|cap|quota|threshold)|(?:monthly|organization) usage limit");
  private static final Pattern SPENT =
      Words.anyWord(
          "exceed\\w*|exhaust\\w*|reach\\w*|deplet\\w*|insufficient|low|out|used up|not enough|no"
              + "|hit|over|spent|empty|negative|expired");
  private static final Pattern UNPAID =
      Pattern.compile(
          "insufficient quota|exceeded current quota|payment required|billing (?:not"
              + " active|error)|arrear|余额不足");

  private final String text;

  ErrorText(String text) {
    this.text = text.toLowerCase(Locale.ROOT).replace('_', ' ');
  }

  boolean isAboutMoney() {
    return UNPAID.matcher(text).find()
        || SENTENCE_END
            .splitAsStream(text)
            .map(sentence -> ADVICE.matcher(sentence).replaceAll(""))
            .anyMatch(
                sentence ->
                    MONEY.matcher(sentence).find()
                        && SPENT.matcher(sentence).find()
                        && !RATE_NAME.matcher(sentence).find());
  }

  boolean saysTooLarge() {
    return TOO_LARGE.matcher(text).find();
  }

  /** Returns how much this one request asked for. */
  long requested() {
    return number(REQUESTED);
  }

  long limit() {
    long limit = number(LIMIT);
    return limit != UNKNOWN ? limit : number(AMOUNT);
  }

  long remaining() {
    long used = number(USED);
    return used == UNKNOWN ? number(REMAINING) : Math.max(0, limit() - used);
  }

  @Nullable Meter meter() {
    String rate = first(RATE_NAME);
    return Words.meter(rate.isEmpty() ? first(METER_NAME) : rate);
  }

  @Nullable Duration period() {
    return Words.period(first(RATE_NAME));
  }

  boolean contains(String words) {
    return text.contains(words);
  }

  @Nullable Duration retryAfter(ReplyHeaders reply) {
    Matcher time = TIME.matcher(text);
    if (time.find()) {
      return reply.span(time.group(1).toUpperCase(Locale.ROOT), "s");
    }
    Matcher wait = WAIT.matcher(text);
    return wait.find() ? Durations.atStartOf(text.substring(wait.end())) : null;
  }

  private String first(Pattern pattern) {
    Matcher found = pattern.matcher(text);
    return found.find() ? found.group() : "";
  }

  private long number(Pattern pattern) {
    Matcher found = pattern.matcher(text);
    if (!found.find()) {
      return UNKNOWN;
    }
    String digits = found.group(found.group(1) != null ? 1 : 2);
    return Long.parseLong(digits.replace(",", ""));
  }
}
