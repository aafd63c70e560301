package dev.llmbulkhead.spring.config;

import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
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
 * @param degradedStatus The status of the health indicator while a bulkhead has a problem, such as
 *     OUT_OF_SERVICE. By default it stays UP.
 * @param bulkheads The bulkheads, by name.
 * @param clients How the calls of protected clients are treated.
 * @param redis How shared bulkheads and the usage store use Redis.
 * @param usageStore Where all bulkheads count what tenants have used. By default, in a UsageStore
 *     bean. A limit over more than an hour needs one.
 * @param jdbc How the usage store uses the database.
 * @param prices What models cost.
 */
@ConfigurationProperties(StarterProperties.PREFIX)
public record StarterProperties(
    @DefaultValue("true") Boolean enabled,
    @DefaultValue("true") Boolean problemDetails,
    @DefaultValue("UP") String degradedStatus,
    @DefaultValue Map<String, BulkheadProperties> bulkheads,
    @DefaultValue @NestedConfigurationProperty ClientProperties clients,
    @DefaultValue @NestedConfigurationProperty RedisProperties redis,
    @Nullable Store usageStore,
    @DefaultValue @NestedConfigurationProperty JdbcProperties jdbc,
    @DefaultValue @NestedConfigurationProperty PriceProperties prices) {

  /** The usage stores that properties can choose. */
  public enum Store {
    MEMORY,
    REDIS,
    JDBC
  }

  /** What every property begins with. */
  public static final String PREFIX = "llm-bulkhead";

  /** Boot would take {@code down} for a status of its own, and ignore it. */
  public StarterProperties {
    degradedStatus = degradedStatus.strip().toUpperCase(Locale.ROOT).replace('-', '_');
    if (!degradedStatus.matches("[A-Z_]+")) {
      throw new IllegalArgumentException(
          PREFIX
              + ".degraded-status is '"
              + degradedStatus
              + "', but must be a status such as DOWN");
    }
  }

  /** Reads the properties, and refuses an unknown key. */
  public static StarterProperties of(Environment environment) {
    return new Binder(CleanSources.of(environment)).bindOrCreate(PREFIX, StarterProperties.class);
  }
}
