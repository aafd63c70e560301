package dev.llmbulkhead.core.engine;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Every wait that has no verdict, oldest first. The queue can be built anew from it. */
final class OpenWaits {
  @Nullable Wait oldest;
  private @Nullable Wait newest;

  void add(Wait wait) {
    wait.ticket.wait = wait;
    wait.older = newest;
    if (newest == null) {
      oldest = wait;
    } else {
      newest.newer = wait;
    }
    newest = wait;
  }

  /** Takes out a wait, which thereby has its verdict. */
  void close(Wait wait) {
    if (wait.older == null) {
      oldest = wait.newer;
    } else {
      wait.older.newer = wait.newer;
    }
    if (wait.newer == null) {
      newest = wait.older;
    } else {
      wait.newer.older = wait.older;
    }
    wait.older = null;
    wait.newer = null;
    wait.ticket.wait = null;
    wait.decided = true;
  }

  List<Wait> copy() {
    List<Wait> all = new ArrayList<>();
    for (Wait wait = oldest; wait != null; wait = wait.newer) {
      all.add(wait);
    }
    return all;
  }
}
