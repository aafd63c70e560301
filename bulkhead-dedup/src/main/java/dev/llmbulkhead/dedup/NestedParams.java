package dev.llmbulkhead.dedup;

import com.fasterxml.jackson.annotation.JsonFormat;
import dev.llmbulkhead.spi.RecordSnapshot;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.BeanDescription;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.MapperFeature;
import tools.jackson.databind.SerializationConfig;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.SerializationFeature;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.jsontype.TypeSerializer;
import tools.jackson.databind.module.SimpleModule;
import tools.jackson.databind.ser.Serializers;
import tools.jackson.databind.type.ArrayType;
import tools.jackson.databind.type.CollectionType;
import tools.jackson.databind.type.MapType;
import tools.jackson.databind.type.ReferenceType;

/**
 * Puts a parameter of lists, maps and records into canonical JSON, with its keys sorted.
 *
 * <p>JSON would write an enum, a byte array and a string alike, and an object with private fields
 * as {@code {}}. So only strings and nulls are written as they are. Any other leaf is written as 0
 * and handed, in order, to the caller, who knows how to key it.
 */
final class NestedParams {
  private static final JsonMapper CANONICAL =
      JsonMapper.builder()
          .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
          .disable(MapperFeature.USE_ANNOTATIONS)
          .addModule(
              new SimpleModule() {
                @Override
                public void setupModule(SetupContext context) {
                  context.addSerializers(new Leaves());
                  context.addKeySerializers(new Keys());
                }
              })
          .build();

  private static final ValueSerializer<Object> LEAF =
      new ValueSerializer<>() {
        @Override
        public void serialize(Object leaf, JsonGenerator json, SerializationContext context) {
          leavesOf(context).add(leaf);
          json.writeNumber(0);
        }
      };

  private static final ValueSerializer<RecordSnapshot> RECORD =
      new ValueSerializer<>() {
        @Override
        public void serialize(
            RecordSnapshot record, JsonGenerator json, SerializationContext context) {
          // No leaf is written as 1, so no list looks like this.
          json.writeStartArray().writeNumber(1).writeString(record.type().getName());
          context.writeValue(json, new TreeMap<>(record));
          json.writeEndArray();
        }
      };

  private static final ValueSerializer<Object> KEY =
      new ValueSerializer<>() {
        @Override
        public void serialize(Object key, JsonGenerator json, SerializationContext context) {
          if (key instanceof String name) {
            json.writeName(name);
          } else {
            context.reportMappingProblem("A map's key is not a string");
          }
        }
      };

  private NestedParams() {}

  /**
   * Returns the JSON and adds to {@code leaves}, or returns null if a map has other keys than
   * strings.
   */
  static @Nullable String write(Object parameter, List<Object> leaves) {
    try {
      return CANONICAL
          .writer()
          .withAttribute(NestedParams.class, leaves)
          .writeValueAsString(parameter);
    } catch (JacksonException unkeyable) {
      return null;
    }
  }

  @SuppressWarnings("unchecked") // Set in write.
  private static List<Object> leavesOf(SerializationContext context) {
    return (List<Object>) context.getAttribute(NestedParams.class);
  }

  /** Leaves strings, lists and maps to Jackson, by returning null, and nothing else. */
  private static final class Leaves extends Serializers.Base {
    @Override
    public @Nullable ValueSerializer<?> findSerializer(
        SerializationConfig config,
        JavaType type,
        BeanDescription.Supplier bean,
        JsonFormat.Value format) {
      return type.hasRawClass(String.class) ? null : LEAF;
    }

    @Override
    public ValueSerializer<?> findEnumSerializer(
        SerializationConfig config,
        JavaType type,
        BeanDescription.Supplier bean,
        JsonFormat.Value format) {
      return LEAF;
    }

    @Override
    public ValueSerializer<?> findReferenceSerializer(
        SerializationConfig config,
        ReferenceType type,
        BeanDescription.Supplier bean,
        JsonFormat.Value format,
        TypeSerializer types,
        ValueSerializer<Object> content) {
      return LEAF;
    }

    @Override
    public ValueSerializer<?> findArraySerializer(
        SerializationConfig config,
        ArrayType type,
        BeanDescription.Supplier bean,
        JsonFormat.Value format,
        TypeSerializer types,
        ValueSerializer<Object> elements) {
      return LEAF;
    }

    @Override
    public @Nullable ValueSerializer<?> findCollectionSerializer(
        SerializationConfig config,
        CollectionType type,
        BeanDescription.Supplier bean,
        JsonFormat.Value format,
        TypeSerializer types,
        ValueSerializer<Object> elements) {
      return type.isTypeOrSubTypeOf(List.class) ? null : LEAF;
    }

    @Override
    public @Nullable ValueSerializer<?> findMapSerializer(
        SerializationConfig config,
        MapType type,
        BeanDescription.Supplier bean,
        JsonFormat.Value format,
        ValueSerializer<Object> keys,
        TypeSerializer types,
        ValueSerializer<Object> values) {
      return type.hasRawClass(RecordSnapshot.class) ? RECORD : null;
    }
  }

  private static final class Keys extends Serializers.Base {
    @Override
    public ValueSerializer<?> findSerializer(
        SerializationConfig config,
        JavaType type,
        BeanDescription.Supplier bean,
        JsonFormat.Value format) {
      return KEY;
    }
  }
}
