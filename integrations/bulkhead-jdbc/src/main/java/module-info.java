import org.jspecify.annotations.NullMarked;

/**
 * Keeps what tenants have used in a database. Start at {@link dev.llmbulkhead.jdbc.JdbcUsageStore}.
 */
@NullMarked
module dev.llmbulkhead.jdbc {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead;
  requires transitive java.sql;

  exports dev.llmbulkhead.jdbc;
}
