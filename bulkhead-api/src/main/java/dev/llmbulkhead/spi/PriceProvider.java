package dev.llmbulkhead.spi;

import dev.llmbulkhead.usage.Prices;

/** Makes the tables behind the static methods of {@link Prices}. */
public interface PriceProvider {
  /** Returns the provider in use. */
  static PriceProvider get() {
    return Services.load(PriceProvider.class);
  }

  /** Returns the built-in table. */
  Prices builtIn();
}
