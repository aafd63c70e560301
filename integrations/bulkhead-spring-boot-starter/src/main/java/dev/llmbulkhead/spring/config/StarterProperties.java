package dev.llmbulkhead.spring.config;

import java.util.Map;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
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
 * @param clients How the calls of protected clients are treated.
 * @param redis How the bulkheads that are shared use Redis.
 */
@ConfigurationProperties(StarterProperties.PREFIX)
public record StarterProperties(
    @DefaultValue("true") Boolean enabled,
    @DefaultValue("true") Boolean problemDetails,
    @DefaultValue Map<String, BulkheadProperties> bulkheads,
    @DefaultValue @NestedConfigurationProperty ClientProperties clients,
    @DefaultValue @NestedConfigurationProperty RedisProperties redis) {

  /** What every property begins with. */
  public static final String PREFIX = "llm-bulkhead";

  /** Reads the properties, and refuses an unknown key. */
  public static StarterProperties of(Environment environment) {
    return new Binder(CleanSources.of(environment)).bindOrCreate(PREFIX, StarterProperties.class);
  }
}
