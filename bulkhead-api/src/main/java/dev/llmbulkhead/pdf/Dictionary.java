package dev.llmbulkhead.pdf;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The few entries of one dictionary that matter here, gathered from its words. */
final class Dictionary {
  static final int NONE = -1;

  private static final int LONGEST_VALUE = 64;
  private static final int MOST_DIGITS = 9;
  private static final Set<String> KEYS =
      Set.of(
          "/Type",
          "/Subtype",
          "/Count",
          "/Parent",
          "/Pages",
          "/Root",
          "/Linearized",
          "/N",
          "/First",
          "/Length",
          "/Filter");

  private final Map<String, String> values = new HashMap<>();
  private int depth = 1;
  private int size;
  private @Nullable String key;
  private boolean hasValue;

  /** Takes the next word after the opening bracket, and says whether it closed the dictionary. */
  boolean accept(String word) {
    switch (word) {
      case "<<", "[" -> depth++;
      case ">>", "]" -> {
        hasValue = true;
        depth--;
      }
      default -> {
        if (depth == 1 && word.startsWith("/") && (key == null || hasValue)) {
          key = word;
          hasValue = false;
          size++;
        } else {
          hasValue = true;
          if (key != null && KEYS.contains(key) && text(key).length() < LONGEST_VALUE) {
            values.merge(key, word, (before, next) -> before + ' ' + next);
          }
        }
      }
    }
    return depth == 0;
  }

  int size() {
    return size;
  }

  boolean has(String name) {
    return values.containsKey(name);
  }

  /** Returns an entry's words with a space between them, or "". */
  String text(String name) {
    return values.getOrDefault(name, "");
  }

  /** Returns an entry that is a number, and no reference to one. */
  int number(String name) {
    return parse(text(name));
  }

  /** Returns the number of the object that an entry refers to. */
  int reference(String name) {
    String text = text(name);
    return text.endsWith(" R") ? parse(text.substring(0, text.indexOf(' '))) : NONE;
  }

  static int parse(String word) {
    int start = 0;
    while (start < word.length() - 1 && word.charAt(start) == '0') {
      start++;
    }
    for (int i = start; i < word.length(); i++) {
      if (word.charAt(i) < '0' || word.charAt(i) > '9' || i - start == MOST_DIGITS) {
        return NONE;
      }
    }
    return word.isEmpty() ? NONE : Integer.parseInt(word, start, word.length(), 10);
  }
}
