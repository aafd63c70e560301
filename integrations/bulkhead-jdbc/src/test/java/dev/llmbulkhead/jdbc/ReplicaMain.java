package dev.llmbulkhead.jdbc;

import java.time.Duration;

/** A replica that makes calls until it is killed, and prints a line as each ends. */
final class ReplicaMain {
  static final Duration INTERVAL = Duration.ofMillis(100);
  static final Duration BETWEEN_CALLS = Duration.ofMillis(2);
  static final Ask CALL = Ask.of("a", 1_000_000, 1);

  private ReplicaMain() {}

  public static void main(String[] arguments) throws InterruptedException {
    JdbcUsageStore store =
        JdbcUsageStore.builder(OnDatabase.pool(arguments[0]))
            .tablePrefix(arguments[1])
            .writeInterval(INTERVAL)
            .timeout(Duration.ofSeconds(30))
            .build();
    while (CALL.spendOn(store) && !System.out.checkError()) {
      System.out.println();
      Thread.sleep(BETWEEN_CALLS);
    }
  }
}
