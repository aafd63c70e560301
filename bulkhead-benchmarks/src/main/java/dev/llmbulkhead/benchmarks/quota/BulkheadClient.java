package dev.llmbulkhead.benchmarks.quota;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.Endpoint;
import dev.llmbulkhead.wire.WireRequest;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/** A bulkhead that hears each reply through the wire reader, as it does behind an HTTP adapter. */
final class BulkheadClient implements Client {
  /** Each call brings its own reservation, so this only says that it has an output cap. */
  private static final LlmRequest CAPPED = LlmRequest.builder().user("").maxTokens(1).build();

  private final Link link;
  private final LlmBulkhead bulkhead;
  private final WireRequest request;
  private final RandomGenerator random = new SplittableRandom(0);
  private int retries;
  private Supplier<String> key = () -> "one";
  private BiConsumer<Long, Admission> watcher = (_, _) -> {};

  BulkheadClient(Link link, Account account, BulkheadBuilder settings) {
    this.link = link;
    this.bulkhead = settings.build();
    this.request = Endpoint.of("POST", account.path()).orElseThrow().estimate(0);
  }

  /** Returns the settings of a bulkhead that knows nothing of the quota, and refuses at once. */
  static BulkheadBuilder failingFast(Account account) {
    return LlmBulkhead.builder(account.model(), SLOTS);
  }

  /** Returns the settings of a bulkhead that knows nothing of the quota, and lets calls wait. */
  static BulkheadBuilder waiting(Account account) {
    return failingFast(account).fairQueue(QUEUE);
  }

  /** Makes it retry as the vendors' SDKs do. Each attempt is admitted anew. */
  BulkheadClient retrying() {
    retries = RetryingClient.SDK_RETRIES;
    return this;
  }

  /** Makes it ask for each call's credential. */
  BulkheadClient keyed(Supplier<String> key) {
    this.key = key;
    return this;
  }

  /** Makes it show each verdict, with the time at which the attempt was offered. */
  BulkheadClient watched(BiConsumer<Long, Admission> watcher) {
    this.watcher = watcher;
    return this;
  }

  int waiting() {
    return bulkhead.stats().pending();
  }

  @Override
  public void offer(Job job) {
    attempt(job, 0);
  }

  private void attempt(Job job, int retry) {
    long offered = link.time().nanoTime();
    var options = CallOptions.defaults().withReservation(job.reservation()).withUpstream(key.get());
    var _ =
        bulkhead
            .acquireAsync(CAPPED, options)
            .thenAccept(
                admission -> {
                  watcher.accept(offered, admission);
                  if (admission instanceof Permit permit) {
                    send(job, retry, permit);
                  }
                });
  }

  private void send(Job job, int retry, Permit permit) {
    link.send(
        job,
        reply -> {
          byte[] body = reply.error().getBytes(UTF_8);
          request.feedback(reply.status(), reply.headers(), body).forEach(permit::feedback);
          if (reply.isRefusal()) {
            permit.release();
            if (retry < retries) {
              link.after(
                  RetryingClient.backOff(reply, retry, random), () -> attempt(job, retry + 1));
            }
          }
        },
        () -> permit.release(job.usage()));
  }
}
