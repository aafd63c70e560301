package dev.llmbulkhead.estimators.prices;

import dev.llmbulkhead.spi.PriceProvider;
import dev.llmbulkhead.usage.Prices;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/** The entry point to prices in money, which the API finds as a service. */
public final class PriceTables implements PriceProvider {
  private static final Prices BUILT_IN = new CachedPrices(new BuiltInTable()::find);

  /** For the service loader. */
  public PriceTables() {}

  @Override
  public Prices builtIn() {
    return BUILT_IN;
  }

  @Override
  public Prices read(InputStream json, String source, List<String> providers) throws IOException {
    return new CachedPrices(PriceFile.read(json, source).finder(providers));
  }
}
