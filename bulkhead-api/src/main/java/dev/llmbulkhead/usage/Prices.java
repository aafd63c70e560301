package dev.llmbulkhead.usage;

import dev.llmbulkhead.spi.PriceProvider;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The prices of models, by name. A model that is not known has no price, and is never taken as
 * free. Nothing is downloaded.
 *
 * <p>Those made here are immutable. You may write your own, such as one that forwards to the latest
 * file that you read.
 *
 * <p>A price covers tokens, audio and web searches. It leaves out the fees for other hosted tools
 * and for storing a cache; batch, flex, priority and fast rates; and regional surcharges that the
 * model's name does not show.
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
   * Returns the price of a call to {@code model} whose reply names the model {@code served}, under
   * the same rules as {@link #of}.
   *
   * <p>The built-in table and a file go by {@code served} if they know it, unless {@code model} is
   * Bedrock's id for the same model, which shows its region. A price that {@link #with} gave to
   * {@code model} goes before both. By default, {@code served} counts only where {@code model} has
   * no price.
   */
  default Optional<Price> ofReply(String model, String served, Instant at) {
    return of(model, at).or(() -> of(served, at));
  }

  /**
   * Returns list prices in US dollars, as of October 2026, of the main text and embedding models of
   * OpenAI, Anthropic, Gemini, Bedrock, Mistral, DeepSeek and xAI.
   *
   * <p>A name must match a model whole, so {@code gpt-5.1-pro} does not get the price of {@code
   * gpt-5.1}. These forms are understood, in any letter case:
   *
   * <table>
   * <caption>Forms of a model's name</caption>
   * <tr><th>Form <th>Examples
   * <tr><td>Snapshots <td>{@code gpt-4o-2024-11-20}, <code>claude-haiku-4-5&#64;20251001</code>,
   *     {@code gemini-2.0-flash-001}, {@code grok-4-latest}
   * <tr><td>Paths and gateways' prefixes <td>{@code models/gemini-2.5-flash},
   *     {@code anthropic/claude-sonnet-4.5}
   * <tr><td>Bedrock ids, and ARNs that name the model <td>{@code eu.anthropic.claude-opus-4-7}.
   *     Newer models cost a tenth more unless the id starts with {@code global.}
   * </table>
   */
  static Prices builtIn() {
    final class Holder {
      static volatile @Nullable Prices table;
    }
    // It may be asked for at every admission. A race loads the same table twice.
    Prices table = Holder.table;
    if (table == null) {
      table = PriceProvider.get().builtIn();
      Holder.table = table;
    }
    return table;
  }

  /**
   * Reads {@code data.json} or {@code data_slim.json} of pydantic/genai-prices, plain or gzipped.
   * Its prices are in US dollars.
   *
   * <ul>
   *   <li>The file's first format is read too, but has no rate for hour-long cache writes.
   *   <li>The file's match rules, tiers, start dates and times of day apply. Some rules match by
   *       prefix, so in an old file a new model may get its predecessor's price.
   *   <li>Rates are rounded up to six decimals. An entry with no rate for input tokens has no
   *       price.
   *   <li>A model that puts out audio, images or video is charged its dearest rates for every
   *       token.
   *   <li>A bad file, or one over 16 MB, throws an {@code IOException} that names the place.
   * </ul>
   *
   * @param providers whose prices to use, in order of preference: each an id in the file, such as
   *     {@code azure}, {@code aws} or {@code groq}, or the URL of its API. With none, a model's
   *     name chooses its maker, or Bedrock.
   * @throws IOException if the file cannot be read or is not such a file; the message says where
   * @throws IllegalArgumentException if a provider is not in the file
   */
  static Prices read(Path file, String... providers) throws IOException {
    try (InputStream json = Files.newInputStream(file)) {
      return PriceProvider.get().read(json, file.toString(), List.of(providers));
    }
  }

  /** Does what {@link #read(Path, String...)} does with a stream, and leaves it open. */
  static Prices read(InputStream json, String... providers) throws IOException {
    return PriceProvider.get()
        .read(Objects.requireNonNull(json, "json"), "a stream", List.of(providers));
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
