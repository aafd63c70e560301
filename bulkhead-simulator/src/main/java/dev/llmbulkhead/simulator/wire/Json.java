package dev.llmbulkhead.simulator.wire;

import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Shorthands for the simulator's JSON. */
public final class Json {
  private Json() {}

  /** Parses {@code text}, or throws a {@code JacksonException}. */
  public static JsonNode parse(String text) {
    return JsonMapper.shared().readTree(text);
  }

  /** Returns a new, empty object. */
  public static ObjectNode object() {
    return JsonMapper.shared().createObjectNode();
  }

  static ObjectNode typed(String type) {
    return object().put("type", type);
  }
}
