package dev.llmbulkhead.spring.config;

import java.util.Map;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.core.env.Environment;

/**
 * All the starter's properties.
 *
 * @param enabled Whether the starter does anything.
 * @param problemDetails Whether a refusal that leaves a controller becomes a 429 or 503 problem
 *     detail.
 * @param bulkheads The bulkheads, by name.
 * @param redis How the bulkheads that are shared use Redis.
 */
@ConfigurationProperties(StarterProperties.PREFIX)
public record StarterProperties(
    @DefaultValue("true") Boolean enabled,
    @DefaultValue("true") Boolean problemDetails,
    @DefaultValue Map<String, BulkheadProperties> bulkheads,
    @DefaultValue @NestedConfigurationProperty RedisProperties redis) {

  /** What every property begins with. */
  public static final String PREFIX = "llm-bulkhead";

  /** Reads the properties, and refuses an unknown key. */
  public static StarterProperties of(Environment environment) {
    return Binder.get(environment)
        .bindOrCreate(PREFIX, Bindable.of(StarterProperties.class), new UnknownKeys());
  }
}
