package dev.llmbulkhead.core.engine;

import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The work that waits for the lock's release. The thread that released it then does it, in order.
 */
final class Effects implements Executor {
  @Nullable Task first;
  @Nullable Task last;

  /** One piece of that work. It may be run again if a stack overflow or a full heap cut it off. */
  static final class Task {
    final Runnable work;
    @Nullable Task next;

    Task(Runnable work) {
      this.work = work;
    }
  }

  @Override
  public void execute(Runnable work) {
    var task = new Task(work);
    if (last == null) {
      first = task;
    } else {
      last.next = task;
    }
    last = task;
  }
}
