package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.Settings.ifSet;

import dev.llmbulkhead.jdbc.JdbcUsageStore;
import dev.llmbulkhead.usage.UsageStore;
import java.util.Optional;
import javax.sql.DataSource;
import org.springframework.beans.factory.BeanFactory;

/** Opens the usage store on the application's database. It links to {@code java.sql}. */
final class JdbcStore {
  /** Flyway refuses to begin on a schema that already has tables, so it goes first. */
  private static final String MIGRATION = "flywayInitializer";

  private JdbcStore() {}

  /** Returns nothing if the application has no {@code DataSource}. */
  static Optional<UsageStore> open(BeanFactory beans, JdbcProperties properties) {
    DataSource database = beans.getBeanProvider(DataSource.class).getIfAvailable();
    if (database == null) {
      return Optional.empty();
    }
    if (beans.containsBean(MIGRATION)) {
      beans.getBean(MIGRATION);
    }
    JdbcUsageStore.Builder builder = JdbcUsageStore.builder(database);
    ifSet(properties.writeInterval(), builder::writeInterval);
    ifSet(properties.timeout(), builder::timeout);
    ifSet(properties.outageGrace(), builder::outageGrace);
    ifSet(properties.tablePrefix(), builder::tablePrefix);
    return Optional.of(builder.build());
  }
}
