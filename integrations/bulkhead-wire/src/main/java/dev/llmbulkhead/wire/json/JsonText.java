package dev.llmbulkhead.wire.json;

import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.json.JsonMapper;

/** Reads and writes whole JSON texts. */
public final class JsonText {
  private static final int MAX_DEPTH = 128;
  private static final int MAX_TOKENS = 4_000_000;

  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .streamReadConstraints(
              StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
          .build();
  private static final JsonMapper MAPPER = new JsonMapper();

  private JsonText() {}

  /**
   * Reads one object.
   *
   * @throws IllegalArgumentException whose message completes "the body ...". Jackson's own message
   *     is left out, since it may quote the prompt.
   */
  public static JsonObject read(byte[] json) {
    try (JsonParser parser = FACTORY.createParser(ObjectReadContext.empty(), json)) {
      JsonToken token = parser.nextToken();
      if (token != JsonToken.START_OBJECT) {
        throw new IllegalArgumentException(token == null ? "is empty" : "is not a JSON object");
      }
      TreeBuilder tree = new TreeBuilder();
      for (int tokens = 1; !tree.add(token, parser); token = parser.nextToken()) {
        if (tree.depth() > MAX_DEPTH) {
          throw new IllegalArgumentException("is nested more than " + MAX_DEPTH + " deep");
        }
        if (++tokens > MAX_TOKENS) {
          throw new IllegalArgumentException("has more than " + MAX_TOKENS + " names and values");
        }
      }
      if (parser.nextToken() == null && tree.value() instanceof JsonObject object) {
        return object;
      }
      throw new IllegalArgumentException("goes on after its JSON object");
    } catch (StreamConstraintsException | NumberFormatException e) {
      throw new IllegalArgumentException("holds a number or a name that is too long");
    } catch (JacksonException e) {
      var at = e.getLocation();
      throw new IllegalArgumentException(
          "is not valid JSON"
              + (at == null ? "" : " at line " + at.getLineNr() + ", column " + at.getColumnNr()));
    }
  }

  /** Writes a value of a tree with no white space, and so the same however it was laid out. */
  static String write(Object value) {
    return MAPPER.writeValueAsString(value);
  }
}
