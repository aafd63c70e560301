package dev.llmbulkhead.spring.config;

import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.io.ApplicationResourceLoader;
import org.springframework.core.io.Resource;
import org.springframework.core.io.UrlResource;
import org.springframework.util.StringUtils;

/**
 * What models cost.
 *
 * @param file A file of genai-prices, as a path or with "classpath:", in place of the built-in
 *     table.
 * @param providers Whose prices in that file to use, in order of preference. By default, each
 *     model's maker's.
 * @param models Your own prices, which go before all others.
 */
public record PriceProperties(
    @Nullable String file,
    @DefaultValue List<String> providers,
    @DefaultValue List<ModelPriceProperties> models) {

  /** Returns null if nothing is set, so that the built-in table is read only when it is needed. */
  @Nullable Prices toPrices(@Nullable Prices bean) {
    if (!StringUtils.hasText(file) && !providers.isEmpty()) {
      throw new IllegalArgumentException("providers is set, but file is not");
    }
    Prices base = StringUtils.hasText(file) ? read(file, bean) : bean;
    if (models.isEmpty()) {
      return base;
    }
    var own = new TreeMap<String, Price>(String.CASE_INSENSITIVE_ORDER);
    Settings.forEach("models", models, model -> model.addTo(own));
    Prices prices = base == null ? Prices.builtIn() : base;
    for (var entry : own.entrySet()) {
      prices = prices.with(entry.getKey(), entry.getValue());
    }
    return prices;
  }

  private Prices read(String location, @Nullable Prices bean) {
    if (bean != null) {
      throw new IllegalArgumentException("file is set, but must not be beside a Prices bean");
    }
    Resource resource = ApplicationResourceLoader.get().getResource(location);
    if (resource instanceof UrlResource && !resource.isFile()) {
      throw new IllegalArgumentException("file is a URL, but nothing is downloaded: give a path");
    }
    try (InputStream json = resource.getInputStream()) {
      return Prices.read(json, providers.toArray(String[]::new));
    } catch (IOException e) {
      throw new IllegalArgumentException("file is '" + location + "', which cannot be read: " + e);
    }
  }
}
