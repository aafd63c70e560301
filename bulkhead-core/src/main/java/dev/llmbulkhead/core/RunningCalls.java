package dev.llmbulkhead.core;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The calls, of any bulkhead, whose callbacks are running on this thread; the innermost last. */
final class RunningCalls {
  private static final ThreadLocal<List<Ticket>> STACK =
      ThreadLocal.withInitial(() -> new ArrayList<>(2));

  private RunningCalls() {}

  static List<Ticket> stack() {
    return STACK.get();
  }

  static @Nullable Ticket of(Bulkhead bulkhead) {
    for (Ticket ticket : stack().reversed()) {
      if (ticket.bulkhead.equals(bulkhead)) {
        return ticket;
      }
    }
    return null;
  }

  static Map<LlmBulkhead, Call> byBulkhead() {
    var calls = new HashMap<LlmBulkhead, Call>();
    stack().forEach(ticket -> calls.put(ticket.bulkhead, ticket));
    return Map.copyOf(calls);
  }
}
