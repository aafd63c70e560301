package dev.llmbulkhead.spring.config;

import dev.llmbulkhead.usage.Allowance;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationPropertiesSource;

/**
 * One tenant's own limits. Its name is a value, since Boot drops and folds characters of a key.
 *
 * @param name The tenant, exactly as calls name it. Required.
 * @param quota Its requests and tokens, such as "1M tokens per day".
 * @param spend Its money, such as "500 per month".
 */
@ConfigurationPropertiesSource
public record TenantProperties(
    @Nullable String name, @Nullable List<String> quota, @Nullable List<String> spend) {

  void addTo(Map<String, List<Allowance>> byTenant) {
    if (name == null) {
      throw new IllegalArgumentException("name is not set, but must be");
    }
    if (byTenant.put(name, AllowanceText.replace(List.of(), "", quota, spend)) != null) {
      throw new IllegalArgumentException("name is that of an earlier entry, but must not be");
    }
  }
}
