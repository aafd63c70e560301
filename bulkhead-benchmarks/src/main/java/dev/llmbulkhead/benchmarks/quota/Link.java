package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.TimeSource;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;

/** One client's way to the provider. Its callbacks and timers run one at a time. */
interface Link {
  /** The head of a reply, the body if it is an error, and the tokens read from the cache. */
  record Reply(int status, Map<String, List<String>> headers, String error, long cached) {
    Reply(int status, Map<String, List<String>> headers, String error) {
      this(status, headers, error, 0);
    }

    boolean isRefusal() {
      return status != 200;
    }
  }

  TimeSource time();

  /**
   * Sends a call.
   *
   * @param onReply runs when the headers reach the client
   * @param onEnd runs when the whole reply of an accepted call has
   */
  void send(Job job, Consumer<Reply> onReply, Runnable onEnd);

  default void after(long nanos, Runnable task) {
    var _ = time().schedule(nanos, task);
  }

  /** Offers a client calls for ever, at random moments that average {@code meanGap} apart. */
  default void load(Client client, Mix mix, double meanGap, RandomGenerator random) {
    load(client, mix, meanGap, random, time().nanoTime());
  }

  private void load(Client client, Mix mix, double meanGap, RandomGenerator random, long last) {
    long next = last + (long) (random.nextExponential() * meanGap);
    after(
        next - time().nanoTime(),
        () -> {
          client.offer(mix.next(random));
          load(client, mix, meanGap, random, next);
        });
  }
}
