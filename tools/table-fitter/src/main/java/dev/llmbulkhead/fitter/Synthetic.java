package dev.llmbulkhead.fitter;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.text.Normalizer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Makes the kinds of text that prompts hold and packages seldom do. */
final class Synthetic {
  private static final String COMMON_EMOJI =
      "😂 ❤️ 👍 🙏 😊 🔥 🎉 ✨ 😭 🤣 😍 ✅ 🚀 💡 👉 😀 😅 🤔 👀 💯 ⚠️ ❌ 🙂 👍🏽 👨‍👩‍👧 🇺🇸 🇩🇪"
          + " 🇯🇵 🤷‍♀️ ⭐";

  /** A line of Unicode's emoji-test.txt. */
  private static final Pattern LISTED_EMOJI = Pattern.compile("qualified +# (\\S+) E");

  private static final Pattern CAMEL_CASE =
      Pattern.compile("\\b[A-Za-z][a-z]{2,}(?:[A-Z][a-z]{2,}){1,3}\\b");

  private static final String FILLER =
      "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor incididunt ut"
          + " labore et dolore magna aliqua. Ut enim ad minim veniam, quis nostrud exercitation"
          + " ullamco laboris nisi ut aliquip ex ea commodo consequat. ";

  private final Random random = new Random(1);
  private final List<String> real;
  private final String[] identifiers;
  private final List<String> emojiSequences;
  private final List<String> texts = new ArrayList<>();

  private Synthetic(List<String> real) {
    this.real = real;
    identifiers =
        real.stream()
            .filter(text -> text.contains("public "))
            .flatMap(text -> CAMEL_CASE.matcher(text).results())
            .map(MatchResult::group)
            .toArray(String[]::new);
    emojiSequences =
        real.stream()
            .filter(text -> text.contains("-qualified"))
            .flatMap(text -> LISTED_EMOJI.matcher(text).results())
            .map(match -> match.group(1))
            .toList();
  }

  /** Returns generated texts, some of them variations on the {@code real} ones. */
  static List<String> from(List<String> real) {
    return new Synthetic(real).generate();
  }

  private List<String> generate() {
    add(30_000, this::phrase);
    add(2500, this::rows);
    add(2500, this::encoded);
    add(1200, this::chat);
    add(1200, this::runs);
    add(300, () -> realText().toUpperCase(Locale.ROOT));
    add(200, () -> realText().toLowerCase(Locale.ROOT));
    add(500, () -> realText().replace("\n", "\r\n"));
    add(300, () -> realText().replace("\n", "\\n").replace("\"", "\\\""));
    add(150, () -> Normalizer.normalize(realText(), Normalizer.Form.NFD));
    add(100, () -> URLEncoder.encode(realText().substring(0, 150), UTF_8));
    add(100, () -> unicodeEscaped(realText().substring(0, 150)));
    add(200, () -> repeat(() -> characters(pick("abcdefghijklmnopqrstuvwxyz", "ACGT", "01"))));
    add(100, () -> repeat(() -> Character.toString(' ' + random.nextInt(95))));
    add(100, () -> repeat(() -> phrase() + " " + symbols(0x2190, 0x2300) + " "));
    add(400, this::stackTrace);
    add(150, this::placeholder);
    add(
        150,
        () ->
            repeat(
                () ->
                    "\u001B["
                        + pick("1", "31", "32", "33", "1;34")
                        + "m"
                        + phrase()
                        + "\u001B[0m"
                        + pick(" ", "\n")));
    add(60, this::styled);
    add(40, () -> new String(bytes(500), ISO_8859_1));
    return texts;
  }

  private void add(int count, Supplier<String> maker) {
    for (int i = 0; i < count; i++) {
      // The round trip mends a surrogate pair that was cut.
      texts.add(new String(maker.get().getBytes(UTF_8), UTF_8));
    }
  }

  private String realText() {
    return real.get(random.nextInt(real.size()));
  }

  /** A few words on their own teach what the start of a text costs. */
  private String phrase() {
    String text = realText();
    int from = Corpus.breakAfter(text, 1 + random.nextInt(200));
    String phrase =
        text.substring(from, Corpus.breakAfter(text, from + 1 + random.nextInt(30))).strip();
    return phrase.isEmpty() ? phrase() : phrase;
  }

  /** Logs, CSV, tables and JSON records: each text repeats a layout of its own. */
  private String rows() {
    String separator = pick(",", ", ", " ", "\t", " | ", ";", "  ");
    int style = random.nextInt(5);
    boolean numeric = random.nextInt(3) == 0;
    List<Supplier<String>> columns = new ArrayList<>();
    for (int i = random.nextInt(6); i >= 0; i--) {
      Supplier<String> value = numeric ? number() : column();
      String key = pick("id", "name", "value", "time", "status", "user_id", "x", "price", "type");
      String quote = numeric ? "" : "\"";
      columns.add(
          switch (style) {
            case 0 -> () -> '"' + key + "\":" + quote + value.get() + quote;
            case 1 -> () -> '"' + key + "\": " + quote + value.get() + quote;
            case 2 -> random.nextBoolean() ? value : () -> key + "=" + value.get();
            default -> value;
          });
    }
    var joining =
        switch (style) {
          case 0 -> Collectors.joining(",", "{", "},");
          case 1 -> Collectors.joining(", ", "{", pick("}, ", "}\n"));
          default -> Collectors.joining(separator, "", random.nextInt(4) == 0 ? separator : "\n");
        };
    return repeat(() -> columns.stream().map(Supplier::get).collect(joining));
  }

  private Supplier<String> number() {
    double range = Math.pow(10, random.nextInt(1, random.nextBoolean() ? 5 : 14));
    double lowest = random.nextInt(5) == 0 ? -range : 0;
    String format = pick("%.0f", "%.0f", "%.0f", "%.1f", "%.2f", "%.4f", "%.6f", "%,.2f", "%s");
    return () -> String.format(Locale.ROOT, format, random.nextDouble(lowest, range));
  }

  private Supplier<String> column() {
    String timeSeparator = pick("T", " ");
    int timeLength = pick(10, 19, 19, 23);
    int hashBytes = pick(4, 8, 16, 20, 32);
    return switch (random.nextInt(10)) {
      case 0, 1 ->
          () ->
              (Instant.ofEpochMilli(random.nextLong(1L << 40, 1L << 41) | 1) + "")
                  .substring(0, timeLength)
                  .replace("T", timeSeparator);
      case 2 -> () -> new UUID(random.nextLong(), random.nextLong()).toString();
      case 3 -> () -> HexFormat.of().formatHex(bytes(hashBytes));
      case 4 ->
          () -> random.ints(4, 0, 256).mapToObj(String::valueOf).collect(Collectors.joining("."));
      case 5 -> () -> pick("INFO", "WARN", "ERROR", "[DEBUG]", "GET", "POST", "true", "null", "ok");
      case 6 ->
          () ->
              pick("/api/v1/users/", "/static/", "https://example.com/item?id=", "worker-")
                  + random.nextInt(9999);
      case 7 -> () -> phrase().replaceAll("\\s+", " ");
      default -> number();
    };
  }

  private String encoded() {
    byte[] data = random.nextInt(4) == 0 ? realText().getBytes(UTF_8) : bytes(400);
    String text =
        switch (random.nextInt(7)) {
          case 0, 1 -> Base64.getEncoder().encodeToString(data);
          case 2 -> Base64.getUrlEncoder().encodeToString(data);
          case 3 -> Base64.getMimeEncoder().encodeToString(data);
          case 4 -> HexFormat.of().formatHex(data);
          case 5 -> HexFormat.of().withUpperCase().formatHex(data);
          default -> HexFormat.ofDelimiter(pick(" ", ":", ", 0x")).formatHex(data);
        };
    return text.substring(0, Math.min(500, text.length()));
  }

  private String chat() {
    int wordsInFour = random.nextInt(5);
    String gap = pick("", "", " ", " ", "\n", ", ", "\", \"", "\",\"");
    String[] common = COMMON_EMOJI.split(" ", -1);
    Supplier<String> emoji =
        pick(
            () -> pick(common),
            () -> emojiSequences.get(random.nextInt(emojiSequences.size())),
            () -> symbols(0x1F600, 0x1F650),
            () -> symbols(0x1F300, 0x1F700),
            () -> random.nextInt(4) == 0 ? symbols(0x2600, 0x27C0) : symbols(0x1F300, 0x1FB00));
    return repeat(
        () -> (random.nextInt(4) < wordsInFour ? phrase() + " " : "") + emoji.get() + gap);
  }

  private String stackTrace() {
    boolean python = random.nextInt(4) == 0;
    return repeat(
        () -> {
          String home =
              pick(
                  "java.base/java.util.concurrent",
                  "java.lang.reflect",
                  "org.springframework.beans.factory.support",
                  "org.springframework.boot.web",
                  "org.apache.catalina.core",
                  "org.hibernate.internal",
                  "io.netty.channel",
                  "com.fasterxml.jackson.databind",
                  "org.junit.platform.engine",
                  "com.example.service",
                  "javax.servlet.http",
                  "android.app");
          String type = pick(identifiers);
          type = Character.toUpperCase(type.charAt(0)) + type.substring(1);
          int line = random.nextInt(1, 1500);
          return python
              ? "  File \"/usr/lib/python3/site-packages/%s.py\", line %s, in %s\n"
                  .formatted(home.replace('.', '/'), line, pick("run", "__call__", "<module>"))
              : "\tat %s.%s.%s(%2$s.java:%s)\n".formatted(home, type, pick(identifiers), line);
        });
  }

  /** Tokenizers know the printers' filler word by word, unlike other Latin. */
  private String placeholder() {
    return repeat(
        () ->
            random.nextInt(4) == 0
                ? phrase() + " "
                : FILLER.substring(0, FILLER.indexOf(' ', random.nextInt(FILLER.length())) + 1));
  }

  /** Social media's bold and italic, which are mathematical letters. */
  private String styled() {
    int a = pick(0x1D41A, 0x1D44E, 0x1D482, 0x1D5EE, 0x1D622, 0x1D4EA);
    return repeat(
        () ->
            (phrase() + " ")
                .codePoints()
                .mapToObj(c -> Character.toString(c >= 'a' && c <= 'z' ? a + c - 'a' : c))
                .collect(Collectors.joining()));
  }

  /** Padding, rules and blank lines, with words between them or none. */
  private String runs() {
    String unit =
        random.nextBoolean()
            ? pick(
                " ", " ", " ", "\n", "\t", "\r\n", " \n", "-", "=", "*", "#", ".", "_", "─",
                "\u00A0")
            : Character.toString(' ' + random.nextInt(95));
    int longest = pick(8, 30, 80, 500);
    Supplier<String> between =
        pick(
            this::phrase,
            () -> "\n",
            () -> pick(" ", "\t", "\n").repeat(1 + random.nextInt(8)),
            () -> "");
    return repeat(() -> unit.repeat(1 + random.nextInt(longest)) + between.get());
  }

  private String symbols(int from, int to) {
    int symbol = random.nextInt(from, to);
    return Character.isDefined(symbol) ? Character.toString(symbol) : symbols(from, to);
  }

  private String characters(String alphabet) {
    StringBuilder text = new StringBuilder();
    random
        .ints(random.nextInt(3, 400), 0, alphabet.length())
        .forEach(i -> text.append(alphabet.charAt(i)));
    return text + " ";
  }

  private static String unicodeEscaped(String text) {
    return text.chars()
        .mapToObj(c -> c < 0x80 ? Character.toString(c) : "\\u%04x".formatted(c))
        .collect(Collectors.joining());
  }

  private static String repeat(Supplier<String> part) {
    StringBuilder text = new StringBuilder();
    while (text.length() < 450) {
      text.append(part.get());
    }
    return text.toString();
  }

  private byte[] bytes(int count) {
    byte[] bytes = new byte[count];
    random.nextBytes(bytes);
    return bytes;
  }

  @SafeVarargs
  private <T> T pick(T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
