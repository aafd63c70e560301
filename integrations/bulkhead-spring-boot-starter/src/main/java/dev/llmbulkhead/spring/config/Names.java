package dev.llmbulkhead.spring.config;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Gives each bulkhead and class one spelling, however each source of properties writes it. */
public final class Names {
  private final Map<String, List<String>> bySection = new HashMap<>();

  Names() {}

  /** Returns the known name that {@code name} stands for, as Boot's relaxed binding would. */
  public static Optional<String> match(String name, Collection<String> known) {
    return known.contains(name)
        ? Optional.of(name)
        : known.stream().filter(each -> relaxed(each).equalsIgnoreCase(relaxed(name))).findFirst();
  }

  private static String relaxed(String name) {
    return name.replaceAll("[-_]", "");
  }

  /**
   * Returns a key's full name. The first spelling of each name in it is the one that stays.
   *
   * @param ofVariable whether it comes from an environment variable, which has no dots or dashes
   * @throws IllegalArgumentException if a name is divided in a way that may be a mistake
   */
  String spell(Key key, boolean ofVariable) {
    var text = new StringBuilder(StarterProperties.PREFIX);
    for (Key.Part part : key.parts()) {
      switch (part) {
        case Key.Fixed fixed -> text.append(fixed.text());
        case Key.Name name -> {
          List<String> known = bySection.computeIfAbsent(text.toString(), k -> new ArrayList<>());
          String spelt = ofVariable ? inVariable(name.words(), known) : inFile(name.words(), known);
          if (!known.contains(spelt)) {
            known.add(spelt);
          }
          text.append(spelt.matches("\\w[\\w-]*") ? "." + spelt : "[" + spelt + "]");
        }
      }
    }
    return text.toString();
  }

  private static String inFile(List<String> words, List<String> known) {
    String name = String.join(".", words);
    if (words.size() > 1) {
      throw new IllegalArgumentException(
          "is not a known key. If '%s' is one name, write it as [%<s], and in YAML as \"[%<s]\""
              .formatted(name));
    }
    return match(name, known).orElse(name);
  }

  private static String inVariable(List<String> words, List<String> known) {
    String letters = String.join("", words);
    List<String> fits = known.stream().filter(name -> Key.lettersOf(name).equals(letters)).toList();
    if (fits.size() > 1) {
      throw new IllegalArgumentException("could mean any of " + fits);
    }
    if (fits.isEmpty() && words.size() > 1) {
      throw new IllegalArgumentException(
          "is not a known key, as '%s' is none of %s".formatted(String.join("_", words), known));
    }
    return fits.isEmpty() ? letters : fits.getFirst();
  }
}
