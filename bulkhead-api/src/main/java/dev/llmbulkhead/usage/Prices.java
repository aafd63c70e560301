package dev.llmbulkhead.usage;

import dev.llmbulkhead.spi.PriceProvider;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/**
 * The prices of models, by name. A model that is not known has no price, and is never taken as
 * free. Nothing is downloaded.
 *
 * <p>Those made here are immutable. You may write your own, such as one that forwards to the latest
 * file that you read.
 */
@FunctionalInterface
public interface Prices {
  /**
   * Returns a model's price at a time, if it has one. It is called for every admission, from any
   * thread, so it must be quick and must not throw.
   *
   * @param model the name as it is sent to the provider
   */
  Optional<Price> of(String model, Instant at);

  /**
   * Returns list prices in US dollars, as of August 2026, of the main text and embedding models of
   * OpenAI, Anthropic, Gemini, Bedrock, Mistral, DeepSeek and xAI.
   */
  static Prices builtIn() {
    return PriceProvider.get().builtIn();
  }

  /** Returns no prices, to add your own to. */
  static Prices none() {
    return (model, at) -> Optional.empty();
  }

  /**
   * Returns a copy in which {@code model} has {@code price}, whatever it had. The name must match
   * whole, in any letter case, and may be that of an Azure deployment or a Bedrock profile.
   */
  default Prices with(String model, Price price) {
    return new OwnPrices(Map.of(), this).with(model, price);
  }
}
