package dev.llmbulkhead.jdbc;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;

/** A real database, behind connections that break on cue. */
final class Faults {
  /** So many commits take effect, and then fail as if the answer was lost. */
  final AtomicInteger lostAnswers = new AtomicInteger();

  /** So many commits fail before they are sent. */
  final AtomicInteger lostCommits = new AtomicInteger();

  /** Commits hang until this is complete. */
  volatile CompletableFuture<Boolean> thaw = CompletableFuture.completedFuture(true);

  volatile boolean refusing;

  final DataSource dataSource;

  Faults(DataSource real) {
    dataSource =
        proxy(
            DataSource.class,
            (method, arguments) -> {
              if (refusing) {
                throw new SQLException("Connection refused", "08001");
              }
              return breaking((Connection) method.invoke(real, arguments));
            });
  }

  private Connection breaking(Connection real) {
    return proxy(
        Connection.class,
        (method, arguments) -> {
          if (!method.getName().equals("commit")) {
            return method.invoke(real, arguments);
          }
          thaw.join();
          failIf(lostCommits);
          real.commit();
          failIf(lostAnswers);
          return null;
        });
  }

  private static void failIf(AtomicInteger left) throws SQLException {
    if (left.getAndUpdate(count -> Math.max(0, count - 1)) > 0) {
      throw new SQLException("Connection reset", "08006");
    }
  }

  private interface Handler {
    Object handle(Method method, Object[] arguments)
        throws ReflectiveOperationException, SQLException;
  }

  private static <T> T proxy(Class<T> type, Handler handler) {
    return type.cast(
        Proxy.newProxyInstance(
            Faults.class.getClassLoader(),
            new Class<?>[] {type},
            (_, method, arguments) -> {
              try {
                return handler.handle(method, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            }));
  }
}
