package dev.llmbulkhead.wire.json;

import dev.llmbulkhead.request.MediaSize;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** Builds one value from tokens that are pushed to it, so it suits a parser that never blocks. */
final class TreeBuilder {
  private final ArrayDeque<Object> open = new ArrayDeque<>();
  private String name = "";
  private @Nullable Object root;

  /** Adds the parser's current token, and says whether the value is now whole. */
  boolean add(JsonToken token, JsonParser parser) {
    switch (token) {
      case PROPERTY_NAME -> name = parser.currentName();
      case START_OBJECT -> begin(new JsonObject());
      case START_ARRAY -> begin(new ArrayList<>());
      case END_OBJECT, END_ARRAY -> open.pop();
      case VALUE_STRING -> attach(parser.getString());
      case VALUE_NUMBER_INT -> attach(parser.getNumberValue());
      case VALUE_NUMBER_FLOAT -> attach(parser.isNaN() ? null : parser.getDecimalValue());
      case VALUE_TRUE, VALUE_FALSE -> attach(token == JsonToken.VALUE_TRUE);
      default -> attach(null);
    }
    return open.isEmpty();
  }

  /** Returns what sets the member whose name came last, if that is one of the root's own. */
  @Nullable Consumer<Number> setterAtRoot() {
    String member = name;
    return open.size() == 1 && root instanceof JsonObject object
        ? value -> object.put(member, value)
        : null;
  }

  /** Notes the size of the string that was added last, if it is a member of an object. */
  void noteSize(MediaSize size) {
    if (open.peek() instanceof JsonObject object) {
      object.put(name + JsonObject.SIZE_SUFFIX, size);
    }
  }

  int depth() {
    return open.size();
  }

  boolean isInObject() {
    return open.peek() instanceof JsonObject;
  }

  @Nullable Object value() {
    return root;
  }

  private void begin(Object container) {
    attach(container);
    open.push(container);
  }

  @SuppressWarnings("unchecked") // Only objects and lists of any value are ever open.
  private void attach(@Nullable Object value) {
    Object parent = open.peek();
    if (parent instanceof JsonObject object) {
      object.put(name, value);
    } else if (parent != null) {
      ((List<@Nullable Object>) parent).add(value);
    } else {
      root = value;
    }
  }
}
