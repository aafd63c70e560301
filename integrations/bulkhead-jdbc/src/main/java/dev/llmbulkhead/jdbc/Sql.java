package dev.llmbulkhead.jdbc;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;

/** Statements in one transaction. They name the tables by the default prefix, which is replaced. */
record Sql(Connection connection, String prefix) {
  static final String DEFAULT_PREFIX = "llm_usage_";

  @FunctionalInterface
  interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** Returns as many parameter marks as there are values, in brackets. */
  static String marks(Collection<?> values) {
    return "(" + String.join(",", Collections.nCopies(values.size(), "?")) + ")";
  }

  <T> List<T> query(String text, List<?> values, RowReader<T> reader) throws SQLException {
    try (PreparedStatement statement = prepare(text)) {
      bind(statement, values);
      try (ResultSet rows = statement.executeQuery()) {
        var read = new ArrayList<T>();
        while (rows.next()) {
          read.add(reader.read(rows));
        }
        return read;
      }
    }
  }

  int update(String text, Object... values) throws SQLException {
    try (PreparedStatement statement = prepare(text)) {
      bind(statement, List.of(values));
      return statement.executeUpdate();
    }
  }

  <T> void updateEach(String text, Collection<T> items, Function<T, List<?>> values)
      throws SQLException {
    if (!items.isEmpty()) {
      try (PreparedStatement statement = prepare(text)) {
        for (T item : items) {
          bind(statement, values.apply(item));
          statement.addBatch();
        }
        statement.executeBatch();
      }
    }
  }

  private PreparedStatement prepare(String text) throws SQLException {
    return connection.prepareStatement(text.replace(DEFAULT_PREFIX, prefix));
  }

  private static void bind(PreparedStatement statement, List<?> values) throws SQLException {
    for (int i = 0; i < values.size(); i++) {
      statement.setObject(i + 1, values.get(i));
    }
  }
}
