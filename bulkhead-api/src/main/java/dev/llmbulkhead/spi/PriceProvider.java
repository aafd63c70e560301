package dev.llmbulkhead.spi;

import dev.llmbulkhead.usage.Prices;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/** Makes the tables behind the static methods of {@link Prices}. */
public interface PriceProvider {
  /** Returns the provider in use. */
  static PriceProvider get() {
    return Services.load(PriceProvider.class);
  }

  /** Returns the built-in table. */
  Prices builtIn();

  /** Reads a genai-prices file. {@code source} names it in errors. */
  Prices read(InputStream json, String source, List<String> providers) throws IOException;
}
