package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Registration;
import dev.llmbulkhead.monitor.BulkheadEvent;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** The subscribers to a bulkhead's events. It is thread-safe, and used outside the lock. */
public final class Listeners {
  private final UserCodeErrors errors;
  private final List<Subscriber> subscribers = new CopyOnWriteArrayList<>();

  @SuppressWarnings("ThreadLocalUsage") // One for each bulkhead: a listener may drain another.
  private final ThreadLocal<int[]> depth = ThreadLocal.withInitial(() -> new int[1]);

  Listeners(UserCodeErrors errors) {
    this.errors = errors;
  }

  /** Returns whether events are to be made at all. */
  public boolean exist() {
    return !subscribers.isEmpty();
  }

  /** Returns whether this thread is inside one of these listeners. */
  public boolean areCalling() {
    return depth.get()[0] > 0;
  }

  public Registration subscribe(Consumer<? super BulkheadEvent> listener) {
    var subscriber = new Subscriber(listener);
    subscribers.add(subscriber);
    return () -> subscribers.remove(subscriber);
  }

  /** Delivers an event that no other can overtake, on this thread. */
  public void publish(BulkheadEvent event) {
    int[] nesting = depth.get();
    nesting[0]++;
    try {
      for (Subscriber subscriber : subscribers) {
        try {
          subscriber.listener.accept(event);
        } catch (Throwable thrown) {
          errors.failed("listener", thrown);
        }
      }
    } finally {
      nesting[0]--;
    }
  }

  /** One subscription, so that a listener which was added twice is removed once. */
  private static final class Subscriber {
    final Consumer<? super BulkheadEvent> listener;

    Subscriber(Consumer<? super BulkheadEvent> listener) {
      this.listener = listener;
    }
  }
}
