package dev.llmbulkhead.fitter;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.lang.Character.UnicodeScript;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.ToIntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;

/** Cuts samples from the packages that {@code corpus.txt} lists: the same ones on every run. */
final class Corpus {
  /** A text, and the row of the accuracy table that it counts for. */
  record Sample(String kind, String text) {}

  private record Source(String kind, String folder, Format format, int budget, Pattern paths) {
    static Source parse(String[] fields) {
      return new Source(
          fields[1],
          fields[2].replaceAll("^\\w+:(@\\w+/)?|@[\\d.]+$", ""),
          Format.valueOf(fields[3].toUpperCase(Locale.ROOT).replace('-', '_')),
          Integer.parseInt(fields[4]) * 1000,
          Pattern.compile("(?:" + fields[5] + ")$"));
    }
  }

  private final Path root;

  /** Reads the packages that {@code fetch-corpus} unpacked under {@code root}. */
  Corpus(Path root) {
    this.root = root;
  }

  /** Returns samples of about 500 characters to fit on. */
  List<Sample> forFitting() throws IOException {
    return samples("fit", random -> 400 + random.nextInt(200));
  }

  /** Returns samples of 300 to 3,000 characters from other packages. */
  List<Sample> heldOut() throws IOException {
    return samples("test", random -> 300 + random.nextInt(2700));
  }

  private List<Sample> samples(String use, ToIntFunction<Random> lengths) throws IOException {
    List<Sample> samples = new ArrayList<>();
    for (Source source : sources(use)) {
      for (Map.Entry<String, List<Path>> group : groups(source).entrySet()) {
        Random random = new Random((source.folder() + group.getKey()).hashCode());
        for (String text : cut(source, group.getValue(), lengths, random)) {
          String kind = source.kind().equals("by-script") ? scriptOf(text) : source.kind();
          samples.add(new Sample(kind, text));
        }
      }
    }
    return samples;
  }

  private static List<Source> sources(String use) throws IOException {
    try (InputStream list =
        Objects.requireNonNull(Corpus.class.getResourceAsStream("corpus.txt"))) {
      return new String(list.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> line.startsWith(use + " "))
          .map(line -> Source.parse(line.split(" +", -1)))
          .toList();
    }
  }

  private Map<String, List<Path>> groups(Source source) throws IOException {
    Map<String, List<Path>> groups = new TreeMap<>();
    Path folder = root.resolve(source.folder());
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.sorted().toList()) {
        Matcher match = source.paths().matcher(folder.relativize(file).toString());
        if (match.find() && Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)) {
          String group = match.groupCount() == 0 ? "" : match.group(1);
          groups.computeIfAbsent(group, _ -> new ArrayList<>()).add(file);
        }
      }
    }
    if (groups.isEmpty()) {
      throw new IOException("no file under " + folder + " matches " + source.paths());
    }
    return groups;
  }

  /** Spreads the budget over many files, so that no large one stands for its whole package. */
  private static List<String> cut(
      Source source, List<Path> files, ToIntFunction<Random> lengths, Random random)
      throws IOException {
    Collections.shuffle(files, random);
    int mostPerFile = Math.max(4000, 3 * source.budget() / files.size());
    List<String> texts = new ArrayList<>();
    int left = source.budget();
    for (int i = 0; i < files.size() && left > 0; i++) {
      List<String> pieces = pieces(source.format().text(bytes(files.get(i))), lengths, random);
      Collections.shuffle(pieces, random);
      int stop = Math.max(0, left - mostPerFile);
      for (int p = 0; p < pieces.size() && left > stop; p++) {
        texts.add(pieces.get(p));
        left -= pieces.get(p).length();
      }
    }
    return texts;
  }

  private static List<String> pieces(String text, ToIntFunction<Random> lengths, Random random) {
    List<String> pieces = new ArrayList<>();
    for (int from = 0; text.length() - from >= 300; ) {
      int to = breakAfter(text, from + lengths.applyAsInt(random));
      String piece = text.substring(from, to);
      if (piece.indexOf('\uFFFD') < 0) { // Some packages hold files in other encodings.
        pieces.add(piece);
      }
      from = to;
    }
    return pieces;
  }

  /** Returns a place at or soon after {@code index} that splits no word, or at least no pair. */
  static int breakAfter(String text, int index) {
    for (int i = index; i < index + 20; i++) {
      if (i >= text.length()) {
        return text.length();
      }
      if (Character.isWhitespace(text.charAt(i - 1))) {
        return i;
      }
    }
    return Character.isLowSurrogate(text.charAt(index)) ? index + 1 : index;
  }

  private static byte[] bytes(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return (file.toString().matches(".*\\.[gd]z") ? new GZIPInputStream(in) : in).readAllBytes();
    }
  }

  /** Goes by bytes, not letters, so that Chinese with English terms in it counts as Chinese. */
  private static String scriptOf(String text) {
    Map<String, Integer> bytes =
        text.codePoints()
            .filter(Character::isLetter)
            .boxed()
            .collect(
                Collectors.toMap(
                    letter -> kindOf(UnicodeScript.of(letter)),
                    letter -> Character.toString(letter).getBytes(UTF_8).length,
                    Integer::sum,
                    TreeMap::new));
    return bytes.isEmpty()
        ? "latin"
        : Collections.max(bytes.entrySet(), Map.Entry.comparingByValue()).getKey();
  }

  private static String kindOf(UnicodeScript script) {
    return switch (script) {
      case LATIN -> "latin";
      case CYRILLIC -> "cyrillic";
      case HAN, HIRAGANA, KATAKANA, HANGUL -> "cjk";
      case ARABIC, HEBREW -> "arabic, hebrew";
      case DEVANAGARI, BENGALI, GUJARATI, GURMUKHI, ORIYA, TAMIL, TELUGU, KANNADA, MALAYALAM ->
          "indic";
      default -> "other scripts";
    };
  }
}
