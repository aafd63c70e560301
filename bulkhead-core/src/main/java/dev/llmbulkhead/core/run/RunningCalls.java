package dev.llmbulkhead.core.run;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.core.engine.CallHandle;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Settings;
import dev.llmbulkhead.core.engine.Ticket;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The calls, of any bulkhead, whose callbacks are running on one thread. */
public final class RunningCalls {
  private static final ThreadLocal<RunningCalls> OF_THREAD =
      new InheritableThreadLocal<>() {
        @Override
        protected RunningCalls initialValue() {
          return new RunningCalls(List.of());
        }

        @Override
        protected RunningCalls childValue(RunningCalls starter) {
          return new RunningCalls(starter.bequest());
        }
      };

  /** The calls that started this thread. It may outlive them, and must not keep their prompts. */
  private final List<WeakReference<Ticket>> starters;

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
  }

  private RunningCalls(List<WeakReference<Ticket>> starters) {
    this.starters = starters;
  }

  private List<WeakReference<Ticket>> bequest() {
    List<WeakReference<Ticket>> calls = new ArrayList<>();
    for (Frame frame = innermost; frame != null; frame = frame.outer) {
      calls.add(new WeakReference<>(CallHandle.ticketOf(frame)));
    }
    starters.stream().filter(call -> running(call) != null).forEach(calls::add);
    return calls;
  }

  private static @Nullable Ticket running(WeakReference<Ticket> reference) {
    Ticket call = reference.get();
    return call != null && call.isRunning() ? call : null;
  }

  /** Returns the innermost call of a bulkhead from whose callback this thread was started. */
  @Nullable Ticket starterIn(Settings bulkhead) {
    for (int i = 0; i < starters.size(); i++) {
      Ticket call = running(starters.get(i));
      if (call != null && call.isOf(bulkhead)) {
        return call;
      }
    }
    return null;
  }

  /** Returns whether this thread runs a callback, or was started from one that is still running. */
  boolean isInAnyCall() {
    return innermost != null
        || (!starters.isEmpty() && starters.stream().anyMatch(call -> running(call) != null));
  }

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
