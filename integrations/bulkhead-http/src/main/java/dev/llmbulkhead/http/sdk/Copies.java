package dev.llmbulkhead.http.sdk;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Copies objects of SDKs that hide their constructors. Its users require {@code jdk.unsupported}.
 */
public final class Copies {
  /** Some copies are made for each request, and Java 21 defines a class for each constructor. */
  private static final ClassValue<AtomicReference<Constructor<?>>> CONSTRUCTORS =
      new ClassValue<>() {
        @Override
        protected AtomicReference<Constructor<?>> computeValue(Class<?> type) {
          return new AtomicReference<>();
        }
      };

  private Copies() {}

  /**
   * Returns an object of {@code original}'s class or a subclass, with the same in all its fields.
   */
  public static <T> T of(Object original, Class<T> type) throws ReflectiveOperationException {
    AtomicReference<Constructor<?>> known = CONSTRUCTORS.get(type);
    Constructor<?> constructor = known.get();
    if (constructor == null) {
      constructor = settingNoField(type);
      known.set(constructor);
    }
    T copy = type.cast(constructor.newInstance());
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
  private static Constructor<?> settingNoField(Class<?> wanted)
      throws ReflectiveOperationException {
    Class<?> type = Class.forName("sun.reflect.ReflectionFactory");
    Object factory = type.getMethod("getReflectionFactory").invoke(null);
    return (Constructor<?>)
        type.getMethod("newConstructorForSerialization", Class.class, Constructor.class)
            .invoke(factory, wanted, Object.class.getConstructor());
  }
}
