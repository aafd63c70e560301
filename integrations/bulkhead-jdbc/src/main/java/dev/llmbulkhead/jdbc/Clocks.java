package dev.llmbulkhead.jdbc;

/**
 * Two opinions of the time. Rows are dropped or moved only if both agree, so that one replica's
 * wrong clock cannot wipe what all have counted.
 *
 * @param bulkhead the time of the latest call; 0 before the first
 */
record Clocks(long bulkhead, long database) {
  boolean isKnown() {
    return bulkhead != 0;
  }

  long earlier() {
    return Math.min(bulkhead, database);
  }

  long later() {
    return Math.max(bulkhead, database);
  }
}
