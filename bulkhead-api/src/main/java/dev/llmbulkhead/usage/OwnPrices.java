package dev.llmbulkhead.usage;

import dev.llmbulkhead.spi.Checks;
import java.time.Instant;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * A user's figures, over other prices.
 *
 * @param byName by {@link #key}; wrapped once, so that a look-up allocates nothing
 */
record OwnPrices(Map<String, Optional<Price>> byName, Prices others) implements Prices {
  @Override
  public Optional<Price> of(String model, Instant at) {
    Optional<Price> own = own(model);
    return own.isPresent() ? own : others.of(model, at);
  }

  @Override
  public Optional<Price> ofReply(String model, String served, Instant at) {
    return own(model).or(() -> own(served)).or(() -> others.ofReply(model, served, at));
  }

  private Optional<Price> own(String model) {
    return byName.getOrDefault(key(model), Optional.empty());
  }

  @Override
  public Prices with(String model, Price price) {
    var next = new HashMap<>(byName);
    next.put(key(Checks.notBlank("model", model)), Optional.of(price));
    return new OwnPrices(next, others);
  }

  private static String key(String model) {
    return model.strip().toLowerCase(Locale.ROOT);
  }
}
