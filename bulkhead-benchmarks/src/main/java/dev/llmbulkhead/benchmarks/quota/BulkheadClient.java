package dev.llmbulkhead.benchmarks.quota;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.wire.Endpoint;
import dev.llmbulkhead.wire.WireRequest;

/** A bulkhead that hears each reply through the wire reader, as it does behind an HTTP adapter. */
final class BulkheadClient implements Client {
  private final Link link;
  private final LlmBulkhead bulkhead;
  private final WireRequest request;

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

  @Override
  public void offer(Job job) {
    var options = CallOptions.defaults().withReservation(job.reservation()).withUpstream("one");
    var _ =
        bulkhead
            .acquireAsync(request.request(), options)
            .thenAccept(
                admission -> {
                  if (admission instanceof Permit permit) {
                    send(job, permit);
                  }
                });
  }

  private void send(Job job, Permit permit) {
    link.send(
        job,
        reply -> {
          byte[] body = reply.error().getBytes(UTF_8);
          request.feedback(reply.status(), reply.headers(), body).forEach(permit::feedback);
          if (reply.isRefusal()) {
            permit.release();
          }
        },
        () -> permit.release(job.usage()));
  }
}
