package dev.llmbulkhead.benchmarks.quota;

import io.github.resilience4j.bulkhead.Bulkhead;
import io.github.resilience4j.bulkhead.BulkheadConfig;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Resilience4j for slots and {@link TunedBuckets} for the quota. Calls wait their turn. */
final class Bucket4jGate {
  private final Link link;
  private final Bulkhead slots;
  private final TunedBuckets buckets;
  private final Queue<Waiter> waiting = new ArrayDeque<>();
  private long wakeAt = Long.MIN_VALUE;

  /**
   * A call in the queue.
   *
   * @param send sends it, given what to run on its reply and at its end
   */
  private record Waiter(
      Job job, long deadline, BiConsumer<Consumer<Link.Reply>, Runnable> send, Runnable giveUp) {}

  private Bucket4jGate(Link link, Account account, int slots) {
    this.link = link;
    this.slots = Bulkhead.of("peer", BulkheadConfig.custom().maxConcurrentCalls(slots).build());
    this.buckets = new TunedBuckets(account, link.time());
  }

  /** Returns a client with bounded slots and queue, which does not retry. */
  static Client client(Link link, Account account) {
    var gate = new Bucket4jGate(link, account, Client.SLOTS);
    return job -> {
      if (gate.waiting.size() < Client.QUEUE) {
        gate.add(
            new Waiter(
                job, Long.MAX_VALUE, (onReply, onEnd) -> link.send(job, onReply, onEnd), () -> {}));
      }
    };
  }

  /** Returns a gate with room for all in front of one deployment. Retries queue anew. */
  static Fleet.Balancer balancer(Fleet fleet) {
    var gate =
        new Bucket4jGate(fleet.links.getFirst(), fleet.accounts.getFirst(), Integer.MAX_VALUE);
    return caller -> gate.attempt(fleet, caller, 0);
  }

  private void attempt(Fleet fleet, Fleet.Caller caller, int retry) {
    Consumer<Link.Reply> retryIfRefused =
        reply -> {
          if (reply.isRefusal() && retry < RetryingClient.SDK_RETRIES) {
            long wait = RetryingClient.backOff(reply, retry, fleet.random);
            link.after(wait, () -> attempt(fleet, caller, retry + 1));
          } else if (reply.isRefusal()) {
            fleet.giveUp(caller);
          }
        };
    add(
        new Waiter(
            caller.job(),
            link.time().nanoTime() + fleet.timeLeft(caller),
            (onReply, onEnd) -> fleet.send(0, caller, onReply.andThen(retryIfRefused), onEnd),
            () -> fleet.giveUp(caller)));
  }

  private void add(Waiter waiter) {
    waiting.add(waiter);
    dispatch();
  }

  private void dispatch() {
    long now = link.time().nanoTime();
    while (!waiting.isEmpty()) {
      Waiter first = waiting.element();
      long wait = buckets.waitFor(first.job);
      if (now > first.deadline) {
        waiting.remove().giveUp.run();
      } else if (wait > 0) {
        wake(Math.min(now + wait - 1, first.deadline) + 1, now);
        return;
      } else if (slots.tryAcquirePermission()) {
        start(waiting.remove());
      } else {
        return;
      }
    }
  }

  private void wake(long at, long now) {
    if (wakeAt <= now || at < wakeAt) {
      wakeAt = at;
      link.after(at - now, this::dispatch);
    }
  }

  private void start(Waiter waiter) {
    var cached = new AtomicLong();
    buckets.take(waiter.job);
    waiter.send.accept(
        reply -> {
          cached.set(reply.cached());
          if (reply.isRefusal()) {
            // Its tokens stay spent: the 429 shows that the buckets were ahead of the provider.
            freeSlot();
          }
        },
        () -> {
          buckets.settle(waiter.job, cached.get());
          freeSlot();
        });
  }

  private void freeSlot() {
    slots.onComplete();
    dispatch();
  }
}
