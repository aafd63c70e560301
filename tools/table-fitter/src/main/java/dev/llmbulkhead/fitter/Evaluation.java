package dev.llmbulkhead.fitter;

import dev.llmbulkhead.estimators.text.TextCounter;
import dev.llmbulkhead.estimators.text.Vocabulary;
import dev.llmbulkhead.fitter.Corpus.Sample;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Measures the tables that ship against the real tokenizers, on the held-out packages. */
final class Evaluation {
  private static final int MIXES = 60;
  private static final int MIX_LENGTH = 100_000;

  private Evaluation() {}

  /** Returns a Markdown table of the median and 95th-percentile error, in percent. */
  static String report(Path folder) throws IOException {
    List<Sample> samples = new Corpus(folder).heldOut();
    Map<String, List<String>> kinds =
        samples.stream()
            .collect(
                Collectors.groupingBy(
                    Sample::kind,
                    TreeMap::new,
                    Collectors.mapping(Sample::text, Collectors.toList())));
    Map<String, List<String>> rows = new LinkedHashMap<>(kinds);
    rows.put("**all of these**", samples.stream().map(Sample::text).toList());
    Random random = new Random(1);
    List<List<String>> pools = List.copyOf(kinds.values());
    rows.put("**100 KB mixes**", Stream.generate(() -> mix(pools, random)).limit(MIXES).toList());

    Map<String, List<String>> cells = new LinkedHashMap<>();
    rows.forEach(
        (kind, texts) -> cells.put(kind, new ArrayList<>(List.of(kind, "" + texts.size()))));
    List<String> header = new ArrayList<>(List.of("Kind", "Texts"));
    Map<String, ToDoubleFunction<String>> estimates = new LinkedHashMap<>();
    for (Vocabulary vocabulary : Vocabulary.values()) {
      String name = vocabulary.name().toLowerCase(Locale.ROOT);
      estimates.clear();
      if (vocabulary == Vocabulary.O200K) {
        estimates.put("chars / 4, against o200k", text -> Math.ceilDiv(text.length(), 4));
      }
      estimates.put(name, text -> vocabulary.tokens(text, TextCounter.shareToRead(text.length())));
      header.addAll(estimates.keySet());
      Tokenizer truth = Tokenizer.of(vocabulary, folder);
      cells.forEach(
          (kind, row) -> {
            List<String> texts = rows.getOrDefault(kind, List.of());
            int[] counts = texts.stream().mapToInt(truth::count).toArray();
            estimates.values().forEach(estimate -> row.add(errors(texts, counts, estimate)));
          });
    }
    return line(header)
        + ("|---".repeat(header.size()) + "|\n")
        + cells.values().stream().map(Evaluation::line).collect(Collectors.joining());
  }

  /** Joins stretches of one to ten texts, each stretch of one kind. */
  private static String mix(List<List<String>> kinds, Random random) {
    StringBuilder text = new StringBuilder();
    int longestStretch = 1 + random.nextInt(10);
    while (text.length() < MIX_LENGTH) {
      List<String> kind = kinds.get(random.nextInt(kinds.size()));
      for (int i = random.nextInt(longestStretch); i >= 0; i--) {
        text.append(kind.get(random.nextInt(kind.size()))).append('\n');
      }
    }
    return text.toString();
  }

  private static String errors(
      List<String> texts, int[] counts, ToDoubleFunction<String> estimate) {
    double[] errors = new double[counts.length];
    Arrays.setAll(
        errors, i -> 100 * Math.abs(estimate.applyAsDouble(texts.get(i)) / counts[i] - 1));
    Arrays.sort(errors);
    return String.format(
        Locale.ROOT, "%.1f / %.0f", errors[errors.length / 2], errors[errors.length * 95 / 100]);
  }

  private static String line(List<String> cells) {
    return "| " + String.join(" | ", cells) + " |\n";
  }
}
