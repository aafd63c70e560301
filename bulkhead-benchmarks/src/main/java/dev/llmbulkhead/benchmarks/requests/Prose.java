package dev.llmbulkhead.benchmarks.requests;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Makes up text and tool schemas, different each time, so that no branch predictor learns them. */
public enum Prose {
  ASCII(
      "the of and a to in is that for with report quarter customer delivery because however,"
          + " result. 2048"),
  TYPOGRAPHIC(
      "the of and a to in is that for with report quarter customer delivery because however,"
          + " result. it’s"),
  CYRILLIC("и в не на что для отчёт квартал покупатель доставка потому однако, результат."),
  CHINESE("的 是 在 我们 报告 季度 客户 交付 因为 但是， 结果。");

  private static final int WORDS_A_LINE = 30;

  private final String words;

  Prose(String words) {
    this.words = words;
  }

  /** Returns text of about this many bytes of UTF-8. */
  String text(int bytes, Random random) {
    List<String> choices = List.of(words.split(" ", -1));
    StringBuilder text = new StringBuilder();
    for (int length = 0; length < bytes; ) {
      String gap = random.nextInt(WORDS_A_LINE) == 0 ? "\n" : this == CHINESE ? "" : " ";
      String word = choices.get(random.nextInt(choices.size())) + gap;
      text.append(word);
      length += word.getBytes(UTF_8).length;
    }
    return text.toString();
  }

  /** Returns the JSON Schema of a tool with three arguments: about 300 bytes as text. */
  Map<String, Object> schema(Random random) {
    Map<String, Object> properties = new LinkedHashMap<>();
    for (int i = 0; i < 3; i++) {
      properties.put(
          "field_" + random.nextInt(100) + i,
          Map.of("type", "string", "description", text(30, random)));
    }
    return Map.of(
        "type", "object", "properties", properties, "required", List.copyOf(properties.keySet()));
  }
}
