package dev.llmbulkhead.http.sdk;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;

/**
 * Copies objects of SDKs that hide their constructors. Its users require {@code jdk.unsupported}.
 */
public final class Copies {
  private Copies() {}

  /**
   * Returns an object of {@code original}'s class or a subclass, with the same in all its fields.
   */
  public static <T> T of(Object original, Class<T> type) throws ReflectiveOperationException {
    T copy = withNoFieldSet(type);
    for (Field field : fieldsOf(original)) {
      field.set(copy, field.get(original));
    }
    return copy;
  }

  static List<Field> fieldsOf(Object owner) {
    List<Field> fields = new ArrayList<>();
    for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (!Modifier.isStatic(field.getModifiers())) {
          field.setAccessible(true);
          fields.add(field);
        }
      }
    }
    return fields;
  }

  /** The JDK keeps this for serialization libraries, but javac warns whoever names it. */
  private static <T> T withNoFieldSet(Class<T> wanted) throws ReflectiveOperationException {
    Class<?> type = Class.forName("sun.reflect.ReflectionFactory");
    Object factory = type.getMethod("getReflectionFactory").invoke(null);
    Object constructor =
        type.getMethod("newConstructorForSerialization", Class.class, Constructor.class)
            .invoke(factory, wanted, Object.class.getConstructor());
    return wanted.cast(((Constructor<?>) constructor).newInstance());
  }
}
