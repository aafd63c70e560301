package dev.llmbulkhead.core;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The calls, of any bulkhead, whose callbacks are running on one thread. */
final class RunningCalls {
  private static final ThreadLocal<RunningCalls> OF_THREAD =
      ThreadLocal.withInitial(RunningCalls::new);

  /**
   * A busy thread gets a fresh instance this often. That keeps it in the young generation, where
   * storing a new ticket in it costs the garbage collector's write barrier no memory fence.
   */
  private static final int RENEW_AFTER = 4_096;

  private int uses;

  // Calls seldom nest, so the innermost has a field of its own.
  private @Nullable Ticket innermost;
  private @Nullable ArrayDeque<Ticket> enclosing;

  private RunningCalls() {}

  static RunningCalls onThisThread() {
    RunningCalls running = OF_THREAD.get();
    if (++running.uses > RENEW_AFTER && running.innermost == null) {
      running = new RunningCalls();
      OF_THREAD.set(running);
    }
    return running;
  }

  void enter(Ticket ticket) {
    if (innermost != null) {
      if (enclosing == null) {
        enclosing = new ArrayDeque<>();
      }
      enclosing.addLast(innermost);
    }
    innermost = ticket;
  }

  void exit() {
    innermost = enclosing == null ? null : enclosing.pollLast();
  }

  /** Returns each bulkhead's innermost call on this thread. */
  static Map<LlmBulkhead, Call> byBulkhead() {
    RunningCalls running = onThisThread();
    if (running.innermost == null) {
      return Map.of();
    }
    var calls = new HashMap<LlmBulkhead, Call>();
    if (running.enclosing != null) {
      running.enclosing.forEach(ticket -> calls.put(ticket.bulkhead, ticket));
    }
    calls.put(running.innermost.bulkhead, running.innermost);
    return Map.copyOf(calls);
  }

  static @Nullable Call of(Bulkhead bulkhead) {
    return byBulkhead().get(bulkhead);
  }
}
