package dev.llmbulkhead.core.run;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.core.engine.CallHandle;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Ticket;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The calls, of any bulkhead, whose callbacks are running on one thread. */
public final class RunningCalls {
  private static final ThreadLocal<RunningCalls> OF_THREAD =
      ThreadLocal.withInitial(RunningCalls::new);

  @Nullable Frame innermost;

  /** A call as its callback sees it, and the callback around that one. */
  static final class Frame extends CallHandle {
    final LlmBulkhead bulkhead;
    final @Nullable Frame outer;

    Frame(LlmBulkhead bulkhead, Engine engine, Ticket ticket, @Nullable Frame outer) {
      super(engine, ticket);
      this.bulkhead = bulkhead;
      this.outer = outer;
    }

    Ticket ticket() {
      return ticket;
    }
  }

  private RunningCalls() {}

  static RunningCalls onThisThread() {
    return OF_THREAD.get();
  }

  @Nullable Frame innermostOf(LlmBulkhead bulkhead) {
    Frame frame = innermost;
    while (frame != null && !frame.bulkhead.equals(bulkhead)) {
      frame = frame.outer;
    }
    return frame;
  }

  /** Returns each bulkhead's innermost call on this thread. */
  public static Map<LlmBulkhead, Call> byBulkhead() {
    var calls = new HashMap<LlmBulkhead, Call>();
    for (Frame frame = onThisThread().innermost; frame != null; frame = frame.outer) {
      calls.putIfAbsent(frame.bulkhead, frame);
    }
    return Map.copyOf(calls);
  }
}
