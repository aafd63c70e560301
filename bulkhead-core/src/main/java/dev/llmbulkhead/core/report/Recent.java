package dev.llmbulkhead.core.report;

import java.util.ArrayList;
import java.util.List;

/** The latest few hundred of something, in no order. It is not thread-safe. */
public final class Recent<T> {
  static final int KEPT = 500;

  private final List<T> kept = new ArrayList<>();
  private int oldest;

  public void add(T item) {
    if (kept.size() < KEPT) {
      kept.add(item);
    } else {
      kept.set(oldest, item);
      oldest = oldest + 1 == KEPT ? 0 : oldest + 1;
    }
  }

  public List<T> copy() {
    return List.copyOf(kept);
  }
}
