package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.Settings.with;
import static java.util.Objects.requireNonNullElse;

import dev.llmbulkhead.usage.Price;
import java.math.BigDecimal;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationPropertiesSource;

/**
 * One model's price, or one tier of it. Rates are for a million tokens.
 *
 * @param name The model, as it is sent to the provider. Required.
 * @param input The rate of input. Required.
 * @param output The rate of output. Required.
 * @param cacheRead The rate of input that is read from the cache. By default, that of input.
 * @param cacheWrite The rate of input that is written to the cache. By default, that of input.
 * @param hourCacheWrite The rate of input that is cached for an hour. By default, that of a write.
 * @param reasoning The rate of reasoning. By default, that of output.
 * @param audioInput The rate of audio in the input. By default, that of input.
 * @param audioCacheRead The rate of audio that is read from the cache. By default, that of a read.
 * @param audioOutput The rate of audio in the output. By default, that of output.
 * @param fee What each call costs besides.
 * @param webSearchFee What each web search costs.
 * @param above Makes this a tier of an earlier entry, for calls with more input tokens than this.
 */
@ConfigurationPropertiesSource
public record ModelPriceProperties(
    @Nullable String name,
    @Nullable BigDecimal input,
    @Nullable BigDecimal output,
    @Nullable BigDecimal cacheRead,
    @Nullable BigDecimal cacheWrite,
    @Nullable BigDecimal hourCacheWrite,
    @Nullable BigDecimal reasoning,
    @Nullable BigDecimal audioInput,
    @Nullable BigDecimal audioCacheRead,
    @Nullable BigDecimal audioOutput,
    @Nullable BigDecimal fee,
    @Nullable BigDecimal webSearchFee,
    @Nullable Long above) {

  void addTo(Map<String, Price> byModel) {
    if (name == null || name.isBlank() || input == null || output == null) {
      throw new IllegalArgumentException("name, input and output must all be set");
    }
    Price price = Price.perMillion(input, output);
    price = with(price, cacheRead, Price::withCacheRead);
    price = with(price, cacheWrite, Price::withCacheWrite);
    price = with(price, hourCacheWrite, Price::withHourCacheWrite);
    price = with(price, reasoning, Price::withReasoning);
    price = with(price, fee, Price::withFee);
    price = with(price, webSearchFee, Price::withWebSearchFee);
    if (audioInput != null || audioCacheRead != null || audioOutput != null) {
      BigDecimal heard = requireNonNullElse(audioInput, input);
      price =
          price.withAudio(
              heard,
              requireNonNullElse(audioCacheRead, requireNonNullElse(cacheRead, heard)),
              requireNonNullElse(audioOutput, output));
    }
    Price earlier = byModel.get(name);
    if (earlier == null && above == null) {
      byModel.put(name, price);
    } else if (earlier != null && above != null) {
      byModel.put(name, earlier.above(above, price));
    } else {
      throw new IllegalArgumentException(
          "above must be set in each entry of '" + name + "' but its first");
    }
  }
}
