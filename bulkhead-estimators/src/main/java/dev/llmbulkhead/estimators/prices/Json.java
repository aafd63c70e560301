package dev.llmbulkhead.estimators.prices;

import java.io.InputStream;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.core.json.JsonFactory;

/**
 * A value in a price file, which knows its place so that an error can name it.
 *
 * @param value a map, a list, text, a BigDecimal or a Boolean; null if it is null or absent
 */
record Json(@Nullable Object value, String place) {
  /** The published files are about a megabyte, and nest a dozen levels deep. */
  private static final JsonFactory PARSERS =
      JsonFactory.builder()
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxDocumentLength(16 << 20)
                  .maxTokenCount(2_000_000)
                  .maxNestingDepth(64)
                  .build())
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .disable(StreamReadFeature.AUTO_CLOSE_SOURCE)
          .build();

  /** Says that well-formed JSON is not what a price file holds. */
  static final class Unexpected extends RuntimeException {
    private static final long serialVersionUID = 1;

    Unexpected(String message) {
      super(message);
    }
  }

  static Json parse(InputStream in) {
    try (JsonParser parser = PARSERS.createParser(ObjectReadContext.empty(), in)) {
      var document = new Json(parser.nextToken() == null ? null : read(parser), "$");
      if (parser.nextToken() != null) {
        throw document.mustBe("one document, with nothing after it");
      }
      return document;
    }
  }

  private static @Nullable Object read(JsonParser parser) {
    JsonToken token = parser.currentToken();
    if (token == JsonToken.START_OBJECT) {
      var members = new HashMap<String, @Nullable Object>();
      for (String name = parser.nextName(); name != null; name = parser.nextName()) {
        parser.nextToken();
        members.put(name, read(parser));
      }
      return members;
    }
    if (token == JsonToken.START_ARRAY) {
      var items = new ArrayList<@Nullable Object>();
      while (parser.nextToken() != JsonToken.END_ARRAY) {
        items.add(read(parser));
      }
      return items;
    }
    return switch (token) {
      case VALUE_STRING -> parser.getString();
      case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> parser.getDecimalValue();
      case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
      default -> null;
    };
  }

  boolean isPresent() {
    return value != null;
  }

  boolean isList() {
    return value instanceof List;
  }

  boolean isObject() {
    return value instanceof Map;
  }

  Json get(String key) {
    return new Json(members().get(key), place + "." + key);
  }

  /** Returns the names of the members that are not null. */
  Set<String> keys() {
    return members().entrySet().stream()
        .filter(member -> member.getValue() != null)
        .map(member -> String.valueOf(member.getKey()))
        .collect(Collectors.toSet());
  }

  private Map<?, ?> members() {
    if (value instanceof Map<?, ?> members) {
      return members;
    }
    throw mustBe("an object");
  }

  /** Returns the items, each placed by its id if it has one. */
  List<Json> items() {
    if (!(value instanceof List<?> items)) {
      throw mustBe("a list");
    }
    return IntStream.range(0, items.size())
        .mapToObj(
            index -> {
              Object item = items.get(index);
              Object id = item instanceof Map<?, ?> members ? members.get("id") : null;
              return new Json(item, place + "[" + (id instanceof String ? id : index) + "]");
            })
        .toList();
  }

  String text() {
    if (value instanceof String text) {
      return text;
    }
    throw mustBe("text");
  }

  /** Returns a number from 0 to 10^9, of a scale that is cheap to round. */
  BigDecimal number() {
    if (value instanceof BigDecimal number
        && number.signum() >= 0
        && number.compareTo(BigDecimal.TEN.pow(9)) <= 0
        && Math.abs((long) number.scale()) <= 400) {
      return number;
    }
    throw mustBe("a number from 0 to 10^9");
  }

  Unexpected mustBe(String rule) {
    String found =
        switch (value) {
          case null -> "missing";
          case Map<?, ?> members -> "an object";
          case List<?> items -> "a list";
          case String text -> "\"%.80s\"".formatted(text);
          default -> value.toString();
        };
    return new Unexpected(place + " is " + found + ", but must be " + rule);
  }
}
