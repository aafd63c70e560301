package dev.llmbulkhead.core;

import dev.llmbulkhead.Registration;
import dev.llmbulkhead.monitor.BulkheadEvent;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * The listeners, and delivery to them. Events are made only while {@link #wanted}.
 *
 * <p>A running call's events can come from several threads. They are posted to its mailbox under
 * the lock, which fixes their order, and delivered by whichever thread found the mailbox empty.
 */
final class Events {
  private final Books books;
  private final Hooks hooks;

  @SuppressWarnings("ThreadLocalUsage") // One for each bulkhead: a listener may drain another.
  private final ThreadLocal<Nesting> nesting = ThreadLocal.withInitial(Nesting::new);

  private final List<Subscriber> subscribers = new CopyOnWriteArrayList<>();
  private volatile boolean wanted;

  /** The undelivered events of one subject. The one at the head is being delivered. */
  static final class Mailbox {
    private final ArrayDeque<BulkheadEvent> events = new ArrayDeque<>(2);
  }

  /** How many listener calls are under way on one thread. */
  private static final class Nesting {
    int depth;
  }

  Events(Books books, Hooks hooks) {
    this.books = books;
    this.hooks = hooks;
  }

  boolean wanted() {
    return wanted;
  }

  /** Returns whether this thread is inside one of these listeners. */
  boolean isInListener() {
    return nesting.get().depth > 0;
  }

  synchronized Registration subscribe(Consumer<? super BulkheadEvent> listener) {
    var subscriber = new Subscriber(listener);
    subscribers.add(subscriber);
    wanted = true;
    return subscriber;
  }

  private synchronized void unsubscribe(Subscriber subscriber) {
    subscribers.remove(subscriber);
    wanted = !subscribers.isEmpty();
  }

  /** Delivers an event that no other can overtake, on this thread. */
  void publish(BulkheadEvent event) {
    Nesting thread = nesting.get();
    thread.depth++;
    try {
      for (Subscriber subscriber : subscribers) {
        subscriber.deliver(event);
      }
    } finally {
      thread.depth--;
    }
  }

  /** Delivers {@code event} after the mailbox's earlier ones, once the lock is released. */
  void postLocked(Mailbox mailbox, BulkheadEvent event) {
    postLocked(mailbox, event, Runnable::run);
  }

  void postLocked(Mailbox mailbox, BulkheadEvent event, Executor deliverOn) {
    mailbox.events.add(event);
    if (mailbox.events.size() == 1) {
      books.delivering++;
      books.deferLocked(() -> deliverOn.execute(() -> deliverFrom(mailbox, event)));
    }
  }

  private void deliverFrom(Mailbox mailbox, BulkheadEvent first) {
    BulkheadEvent event = first;
    while (event != null) {
      publish(event);
      books.lock();
      try {
        mailbox.events.remove();
        event = mailbox.events.peek();
        books.delivering -= event == null ? 1 : 0;
      } finally {
        books.unlock();
      }
    }
  }

  private final class Subscriber implements Registration {
    private final Consumer<? super BulkheadEvent> listener;

    Subscriber(Consumer<? super BulkheadEvent> listener) {
      this.listener = listener;
    }

    void deliver(BulkheadEvent event) {
      try {
        listener.accept(event);
      } catch (Throwable thrown) {
        hooks.failed("listener", thrown);
      }
    }

    @Override
    public void close() {
      unsubscribe(this);
    }
  }
}
