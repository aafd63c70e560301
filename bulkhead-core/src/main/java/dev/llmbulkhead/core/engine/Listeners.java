package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Registration;
import dev.llmbulkhead.monitor.BulkheadEvent;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The subscribers to a bulkhead's events. It is thread-safe, and used outside the lock. */
public final class Listeners {
  private final UserCodeErrors errors;
  private final Map<Object, Consumer<? super BulkheadEvent>> subscriptions = new LinkedHashMap<>();

  /** The listeners in order, or null if there are none. */
  private volatile @Nullable List<Consumer<? super BulkheadEvent>> listeners;

  @SuppressWarnings("ThreadLocalUsage") // One for each bulkhead: a listener may drain another.
  private final ThreadLocal<int[]> depth = ThreadLocal.withInitial(() -> new int[1]);

  Listeners(UserCodeErrors errors) {
    this.errors = errors;
  }

  /** Returns whether events are to be made at all. */
  public boolean exist() {
    return listeners != null;
  }

  /** Returns whether this thread is inside one of these listeners. */
  public boolean areCalling() {
    return depth.get()[0] > 0;
  }

  public Registration subscribe(Consumer<? super BulkheadEvent> listener) {
    // Each has a key of its own, so that a listener which was added twice is removed once.
    var key = new Object();
    change(() -> subscriptions.put(key, listener));
    return () -> change(() -> subscriptions.remove(key));
  }

  private synchronized void change(Runnable change) {
    change.run();
    listeners = subscriptions.isEmpty() ? null : List.copyOf(subscriptions.values());
  }

  /** Delivers an event that no other can overtake, on this thread. */
  public void publish(BulkheadEvent event) {
    int[] nesting = depth.get();
    nesting[0]++;
    try {
      for (var listener :
          Objects.requireNonNullElse(listeners, List.<Consumer<? super BulkheadEvent>>of())) {
        try {
          listener.accept(event);
        } catch (Throwable thrown) {
          errors.failed("listener", thrown);
        }
      }
    } finally {
      nesting[0]--;
    }
  }
}
