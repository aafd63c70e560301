package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.StarterProperties.PREFIX;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.shared.SharedLimits;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.UsageStore;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.util.ClassUtils;

/** What all the bulkheads have in common: the stores of their limits and usage, and the prices. */
final class Stores {
  private static final String NO_REDIS =
      "there is no Lettuce connection to Redis: add spring-boot-starter-data-redis";

  private final StarterProperties properties;
  private final BeanFactory beans;
  private final @Nullable Prices prices;
  private final @Nullable SharedLimits limits;
  private final @Nullable UsageStore usage;

  Stores(StarterProperties properties, BeanFactory beans) {
    this.properties = properties;
    this.beans = beans;
    Prices given = beans.getBeanProvider(Prices.class).getIfAvailable();
    prices =
        Settings.under(
                PREFIX + ".prices", () -> Optional.ofNullable(properties.prices().toPrices(given)))
            .orElse(null);
    boolean anyShared = properties.bulkheads().values().stream().anyMatch(each -> each.shared());
    limits = anyShared ? findRedis().orElse(null) : null;
    usage = openUsage();
  }

  private Optional<SharedLimits> findRedis() {
    ClassLoader loader = Stores.class.getClassLoader();
    return ClassUtils.isPresent("io.lettuce.core.RedisClient", loader)
            && ClassUtils.isPresent("org.springframework.data.redis.core.RedisOperations", loader)
        ? Settings.under(PREFIX + ".redis", () -> RedisSharing.find(beans, properties.redis()))
        : Optional.empty();
  }

  private @Nullable UsageStore openUsage() {
    UsageStore bean = beans.getBeanProvider(UsageStore.class).getIfAvailable();
    StarterProperties.Store kind = properties.usageStore();
    if (kind == null) {
      return bean;
    }
    if (bean != null) {
      throw unusable(kind, "there is also a UsageStore bean: remove one of them");
    }
    return switch (kind) {
      case MEMORY -> UsageStore.inMemory();
      case REDIS ->
          RedisSharing.usageStore(findRedis().orElseThrow(() -> unusable(kind, NO_REDIS)));
      case JDBC ->
          Settings.under(PREFIX + ".jdbc", () -> JdbcStore.open(beans, properties.jdbc()))
              .orElseThrow(() -> unusable(kind, "there is no DataSource bean"));
    };
  }

  private static IllegalArgumentException unusable(StarterProperties.Store kind, String why) {
    return new IllegalArgumentException(
        "%s.usage-store is %s, but %s".formatted(PREFIX, Key.lettersOf(kind.name()), why));
  }

  void addTo(BulkheadBuilder builder, boolean shared) {
    Settings.ifSet(prices, builder::prices);
    Settings.ifSet(usage, builder::usageStore);
    if (shared) {
      if (limits == null) {
        throw new IllegalArgumentException("shared is true, but " + NO_REDIS);
      }
      builder.shareLimits(limits);
    }
  }

  /** Waits for closed bulkheads to leave Redis, whose client is about to be shut down. */
  void awaitDisconnected() {
    if (limits != null) {
      RedisSharing.awaitDisconnected(limits);
    }
  }

  /** Closes the usage store, unless it is the application's own. */
  void close() {
    if (properties.usageStore() != null && usage instanceof AutoCloseable open) {
      try {
        open.close();
      } catch (Exception e) {
        throw new IllegalStateException("The usage store failed to close", e);
      }
    }
  }
}
