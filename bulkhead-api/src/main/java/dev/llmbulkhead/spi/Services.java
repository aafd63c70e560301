package dev.llmbulkhead.spi;

import java.util.ServiceLoader;

/** Finds the implementation behind each of the API's entry points. */
public final class Services {
  private static final String ADVICE =
      " found. Depend on dev.llmbulkhead:bulkhead-core, not on bulkhead-api alone. jlink leaves"
          + " services out, so give it --add-modules"
          + " dev.llmbulkhead.core,dev.llmbulkhead.estimators,dev.llmbulkhead.adaptive."
          + " A shaded jar must keep the files in META-INF/services.";

  private Services() {}

  /** Returns the provider of {@code service}, or throws with what to add to the build. */
  public static <S> S load(Class<S> service) {
    // Not the context class loader: the first caller may be on a pool thread that has another.
    return ServiceLoader.load(service, service.getClassLoader())
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("No " + service.getSimpleName() + ADVICE));
  }
}
