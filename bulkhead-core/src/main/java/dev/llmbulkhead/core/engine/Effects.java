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

    /** One task's failure, such as a time source's, must not leave the next waiter asleep. */
    void run() {
      try {
        work.run();
      } catch (VirtualMachineError passing) {
        throw passing;
      } catch (RuntimeException | Error e) {
        UserCodeErrors.log("A wake-up", e);
      }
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
