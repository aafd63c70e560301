package dev.llmbulkhead.request;

import dev.llmbulkhead.spi.RecordSnapshot;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.DoubleAccumulator;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Copies parameters deeply, so that later changes by the caller cannot reach a request. */
final class ParamCopier {
  private static final int MAX_DEPTH = 200;

  /** Stops a small graph that shares its nodes from unfolding into a vast tree. */
  private static final int MAX_VALUES = 2_000_000;

  private String param = "";
  private int values;

  private ParamCopier() {}

  static Map<String, @Nullable Object> copy(@Nullable Map<String, @Nullable Object> params) {
    if (params == null) {
      return Collections.emptyMap();
    }
    ParamCopier copier = new ParamCopier();
    Map<String, @Nullable Object> copy = LinkedHashMap.newLinkedHashMap(params.size());
    for (Map.Entry<String, @Nullable Object> entry : params.entrySet()) {
      copier.param = entry.getKey();
      copy.put(entry.getKey(), copier.copy(entry.getValue(), 0));
    }
    return Collections.unmodifiableMap(copy);
  }

  private @Nullable Object copy(@Nullable Object value, int depth) {
    if (depth > MAX_DEPTH) {
      throw refused("contains itself or is nested more than " + MAX_DEPTH + " deep");
    }
    if (++values > MAX_VALUES) {
      throw refused("takes the request past " + MAX_VALUES + " parameter values");
    }
    return switch (value) {
      case null -> null;
      case String text -> text;
      case byte[] bytes -> bytes.clone();
      case Number number -> current(number);
      case RecordSnapshot snapshot -> snapshot;
      case List<?> list -> copyList(list, depth + 1);
      case Map<?, ?> map -> copyMap(map, depth + 1);
      case Record record -> copyRecord(record, depth + 1);
      default -> value;
    };
  }

  /** Some of the JDK's numbers are mutable. */
  private static Number current(Number number) {
    if (number instanceof AtomicInteger) {
      return number.intValue();
    }
    if (number instanceof AtomicLong
        || number instanceof LongAdder
        || number instanceof LongAccumulator) {
      return number.longValue();
    }
    if (number instanceof DoubleAdder || number instanceof DoubleAccumulator) {
      return number.doubleValue();
    }
    return number;
  }

  private Object copyList(List<?> list, int depth) {
    List<@Nullable Object> copy = new ArrayList<>();
    for (Object element : list) {
      copy.add(copy(element, depth));
    }
    return Collections.unmodifiableList(copy);
  }

  private Object copyMap(Map<?, ?> map, int depth) {
    Map<String, @Nullable Object> copy = new LinkedHashMap<>();
    for (Map.Entry<?, ?> entry : map.entrySet()) {
      if (!(entry.getKey() instanceof String key)) {
        return map;
      }
      copy.put(key, copy(entry.getValue(), depth));
    }
    return Collections.unmodifiableMap(copy);
  }

  private Object copyRecord(Record record, int depth) {
    Map<String, @Nullable Object> components = new LinkedHashMap<>();
    for (RecordComponent component : record.getClass().getRecordComponents()) {
      Method accessor = component.getAccessor();
      if (!accessor.trySetAccessible()) {
        return record;
      }
      try {
        components.put(component.getName(), copy(accessor.invoke(record), depth));
      } catch (IllegalAccessException | InvocationTargetException unreadable) {
        return record;
      }
    }
    return new RecordSnapshot(record.getClass(), components);
  }

  private IllegalArgumentException refused(String fault) {
    return new IllegalArgumentException("parameter \"" + param + "\" " + fault);
  }

  /** Compares two copies, byte arrays by their content and records by their class too. */
  static boolean same(@Nullable Object a, @Nullable Object b) {
    if (a instanceof List<?> left && b instanceof List<?> right) {
      return left.size() == right.size()
          && IntStream.range(0, left.size()).allMatch(i -> same(left.get(i), right.get(i)));
    }
    if (a instanceof Map<?, ?> left && b instanceof Map<?, ?> right) {
      return recordType(left).equals(recordType(right))
          && left.keySet().equals(right.keySet())
          && left.keySet().stream().allMatch(key -> same(left.get(key), right.get(key)));
    }
    return Objects.deepEquals(a, b);
  }

  private static Class<?> recordType(Map<?, ?> map) {
    return map instanceof RecordSnapshot snapshot ? snapshot.type() : Map.class;
  }
}
