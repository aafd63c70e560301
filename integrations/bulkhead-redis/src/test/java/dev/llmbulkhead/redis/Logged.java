package dev.llmbulkhead.redis;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** What the library has logged since this class was first used, each line after its level. */
final class Logged extends Handler {
  private static final Logger LOGGER = Logger.getLogger("dev.llmbulkhead");
  private static final List<String> LINES = new CopyOnWriteArrayList<>();

  static {
    LOGGER.addHandler(new Logged());
  }

  static List<String> about(String bulkhead) {
    return LINES.stream().filter(line -> line.contains(bulkhead)).toList();
  }

  @Override
  public void publish(LogRecord entry) {
    LINES.add(entry.getLevel() + " " + entry.getMessage());
  }

  @Override
  public void flush() {}

  @Override
  public void close() {}
}
