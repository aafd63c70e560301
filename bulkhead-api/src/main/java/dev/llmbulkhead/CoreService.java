package dev.llmbulkhead;

import dev.llmbulkhead.spi.BulkheadFactory;
import dev.llmbulkhead.spi.Services;
import org.jspecify.annotations.Nullable;

/** Keeps the core's factory, since a search for services is too slow to make on every call. */
final class CoreService {
  private static volatile @Nullable BulkheadFactory factory;

  private CoreService() {}

  static BulkheadFactory get() {
    BulkheadFactory found = factory;
    if (found == null) {
      found = Services.load(BulkheadFactory.class);
      factory = found;
    }
    return found;
  }
}
