package dev.llmbulkhead.dedup;

import dev.llmbulkhead.spi.RecordSnapshot;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * Puts the shape of a parameter of lists, maps and records into canonical JSON, with sorted keys.
 *
 * <p>JSON would write an enum, a byte array and a string alike, and an object with private fields
 * as {@code {}}. So every leaf is written as 0 and handed, in order, to the caller, who knows how
 * to key it.
 */
final class NestedParams {
  private static final JsonFactory JSON = new JsonFactory();
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

  /** The leaf for a map whose keys are not all strings. */
  private static final Object UNKEYABLE = new Object();

  private NestedParams() {}

  /** Returns the JSON, and adds to {@code leaves}. */
  static String write(Object parameter, List<@Nullable Object> leaves) {
    var text = new StringWriter();
    // Not by toString: a mapper fails beside the older annotations that SDKs and BOMs choose.
    try (JsonParser tree = shape(parameter, leaves).traverse(ObjectReadContext.empty());
        JsonGenerator json = JSON.createGenerator(ObjectWriteContext.empty(), text)) {
      tree.nextToken();
      json.copyCurrentStructure(tree);
    }
    return text.toString();
  }

  private static JsonNode shape(@Nullable Object value, List<@Nullable Object> leaves) {
    return switch (value) {
      case List<?> list -> {
        ArrayNode elements = NODES.arrayNode();
        list.forEach(element -> elements.add(shape(element, leaves)));
        yield elements;
      }
      // No leaf is written as a string, so no map looks like this.
      case RecordSnapshot record -> fields(record, leaves).put("", record.type().getName());
      case Map<?, ?> map when map.keySet().stream().allMatch(String.class::isInstance) ->
          fields(map, leaves);
      case null, default -> {
        leaves.add(value instanceof Map ? UNKEYABLE : value);
        yield NODES.numberNode(0);
      }
    };
  }

  private static ObjectNode fields(Map<?, ?> map, List<@Nullable Object> leaves) {
    ObjectNode fields = NODES.objectNode();
    for (Object name : new TreeSet<>(map.keySet())) {
      fields.set((String) name, shape(map.get(name), leaves));
    }
    return fields;
  }
}
