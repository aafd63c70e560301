package dev.llmbulkhead.spring.config;

import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.core.ResolvableType;

/**
 * A known property or section, found from the words of its name however they were divided.
 *
 * @param parts its name below the prefix
 * @param type what it binds to
 */
record Key(List<Part> parts, Class<?> type) {
  sealed interface Part {}

  /** A part that the starter defines, or an index in a list. */
  record Fixed(String text) implements Part {}

  /** The name of a bulkhead or a class. It has several words if it had dots or underscores. */
  record Name(List<String> words) implements Part {}

  /**
   * Returns the key that these words spell, or null.
   *
   * @param maySpellSection whether they may stop short of a single property
   */
  static @Nullable Key find(List<String> words, boolean maySpellSection) {
    return below(StarterProperties.class, words, maySpellSection);
  }

  private static @Nullable Key below(Type type, List<String> words, boolean maySpellSection) {
    Class<?> raw = ResolvableType.forType(type).toClass();
    if (words.isEmpty()) {
      return maySpellSection || !isSection(raw) ? new Key(List.of(), raw) : null;
    }
    if (raw == List.class
        && words.getFirst().matches("\\d+")
        && type instanceof ParameterizedType list) {
      Key key =
          below(list.getActualTypeArguments()[0], words.subList(1, words.size()), maySpellSection);
      return key == null ? null : key.after(new Fixed("[" + words.getFirst() + "]"));
    }
    for (int length = 1; length <= words.size(); length++) {
      List<String> head = words.subList(0, length);
      List<String> rest = words.subList(length, words.size());
      RecordComponent component = componentOf(raw, head);
      if (component != null) {
        Key key = below(component.getGenericType(), rest, maySpellSection);
        if (key != null) {
          return key.after(
              new Fixed("." + DataObjectPropertyName.toDashedForm(component.getName())));
        }
      } else if (raw == Map.class && type instanceof ParameterizedType map) {
        Key key = below(map.getActualTypeArguments()[1], rest, maySpellSection);
        if (key != null) {
          return key.after(new Name(head));
        }
      }
    }
    return null;
  }

  private static @Nullable RecordComponent componentOf(Class<?> type, List<String> words) {
    if (type.isRecord()) {
      for (RecordComponent component : type.getRecordComponents()) {
        if (lettersOf(component.getName()).equals(lettersOf(String.join("", words)))) {
          return component;
        }
      }
    }
    return null;
  }

  static boolean isSection(Class<?> type) {
    return type.isRecord() || type == Map.class;
  }

  /** Returns the letters and digits of a name, in lower case. */
  static String lettersOf(String name) {
    return name.replaceAll("[^\\p{L}\\p{N}]", "").toLowerCase(Locale.ROOT);
  }

  private Key after(Part first) {
    var all = new ArrayList<>(parts);
    all.addFirst(first);
    return new Key(all, type);
  }
}
