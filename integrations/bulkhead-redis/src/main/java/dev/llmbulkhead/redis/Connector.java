package dev.llmbulkhead.redis;

import java.util.function.Consumer;

/** Tries for a link again and again while there is none, each time on a thread of its own. */
final class Connector {
  private final Settings settings;
  private final Guard guard;
  private final Consumer<String> onMessage;
  private final Consumer<Link> onLink;
  private final Consumer<RuntimeException> onFailure;
  private long nextTry = System.nanoTime();

  /** Makes a connector that gives links and failures under the guard, and messages outside it. */
  Connector(
      Settings settings,
      Guard guard,
      Consumer<String> onMessage,
      Consumer<Link> onLink,
      Consumer<RuntimeException> onFailure) {
    this.settings = settings;
    this.guard = guard;
    this.onMessage = onMessage;
    this.onLink = onLink;
    this.onFailure = onFailure;
  }

  /** Begins a try, unless one failed just now or began lately. One that hangs is not waited for. */
  void tryIfDue(long now) {
    if (now - nextTry >= 0) {
      nextTry = now + 5 * settings.heartbeat();
      Timer.THREADS.newThread(this::connect).start();
    }
  }

  /** Leaves a short rest before the next try. */
  void backOff(long now) {
    nextTry = now + settings.heartbeat() / 2;
  }

  private void connect() {
    Link link;
    try {
      link = Link.connect(settings, onMessage);
    } catch (RuntimeException e) {
      guard.run(() -> onFailure.accept(e));
      return;
    }
    guard.run(() -> onLink.accept(link));
  }
}
