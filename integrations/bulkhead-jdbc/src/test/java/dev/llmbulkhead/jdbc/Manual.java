package dev.llmbulkhead.jdbc;

import javax.sql.DataSource;

/** The code of the manual's section on this store. */
final class Manual {
  private Manual() {}

  static JdbcUsageStore store(DataSource dataSource) {
    JdbcUsageStore store = JdbcUsageStore.of(dataSource);
    return store;
  }
}
