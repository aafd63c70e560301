package dev.llmbulkhead.wire.json;

import dev.llmbulkhead.request.MediaSize;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A JSON object of plain values, with its keys sorted so that their written order never counts.
 *
 * <p>Reading is forgiving: a member that is absent, null or of another type reads as empty.
 */
public final class JsonObject extends TreeMap<String, @Nullable Object> {
  /** The largest token figure that the bulkhead takes. */
  public static final long MAX_COUNT = 1_000_000_000_000L;

  static final String SIZE_SUFFIX = " (size)";

  /** Marks where a value was taken, so that what is left still shows the shape of the whole. */
  public enum Taken {
    TEXT,
    JSON
  }

  /** Returns a string member, or "". */
  public String text(String key) {
    return get(key) instanceof String text ? text : "";
  }

  /** Returns a member that names a kind, such as a type or role, trimmed and in lower case. */
  public String tag(String key) {
    return text(key).strip().toLowerCase(Locale.ROOT);
  }

  /** Says whether a member is present and not null. */
  public boolean has(String key) {
    return get(key) != null;
  }

  /** Says whether a member is {@code true}, also where it is written as a string. */
  public boolean isTrue(String key) {
    Object value = get(key);
    return value instanceof Boolean flag ? flag : "true".equalsIgnoreCase(text(key));
  }

  /** Returns a whole number from 0 to 10^12, also where it is written as a string; else 0. */
  public long count(String key) {
    double count =
        switch (get(key)) {
          case Number number -> number.doubleValue();
          case String text when text.matches("\\d{1,18}") -> (double) Long.parseLong(text);
          case null, default -> 0;
        };
    return count > 0 && count <= MAX_COUNT ? (long) count : 0;
  }

  /** Returns the whole size of a string of which only the head was kept. */
  public @Nullable MediaSize sizeOf(String key) {
    return get(key + SIZE_SUFFIX) instanceof MediaSize size ? size : null;
  }

  /** Returns an object member, or an empty object. */
  public JsonObject object(String key) {
    return get(key) instanceof JsonObject object ? object : new JsonObject();
  }

  /** Returns an object member, or else this object, for fields that may be nested or flat. */
  public JsonObject objectOrSelf(String key) {
    return get(key) instanceof JsonObject object ? object : this;
  }

  /** Returns the objects in a list member. A lone object counts as a list of one. */
  public List<JsonObject> objects(String key) {
    Object value = get(key);
    if (!(value instanceof List<?> list)) {
      return value instanceof JsonObject object ? List.of(object) : List.of();
    }
    List<JsonObject> objects = new ArrayList<>(list.size());
    for (Object element : list) {
      if (element instanceof JsonObject object) {
        objects.add(object);
      }
    }
    return objects;
  }

  /** Returns {@code key} if that member is present, else {@code otherwise}. */
  public String keyOr(String key, String otherwise) {
    return has(key) ? key : otherwise;
  }

  /** Takes a member out: a string as it is, any other value as JSON text, and nothing as "". */
  public String take(String key) {
    Object value = get(key);
    if (value == null || value instanceof Taken) {
      return "";
    }
    put(key, value instanceof String ? Taken.TEXT : Taken.JSON);
    return value instanceof String text ? text : JsonText.write(value);
  }
}
