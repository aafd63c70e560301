package dev.llmbulkhead.benchmarks.quota;

import com.netflix.concurrency.limits.Limit;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.simulator.server.QueueingServer.Work;
import java.util.function.Consumer;

/** A limit on calls at once, in front of a server. */
interface Doorman {
  LlmRequest CAPPED = LlmRequest.builder().user("").maxTokens(1).build();

  /** Gives {@code server} the work to do if a call is let in, at once or later. */
  void offer(Job job, Consumer<Work> server);

  /** Reports a stream's first token with no count of input, as OpenAI's format does. */
  static Doorman of(LlmBulkhead bulkhead, boolean streamed) {
    return (job, server) -> {
      var _ =
          bulkhead
              .acquireAsync(CAPPED, CallOptions.defaults().withReservation(job.reservation()))
              .thenAccept(
                  admission -> {
                    if (admission instanceof Permit permit) {
                      Runnable first = () -> permit.reportUsage(TokenUsage.of(0, 1));
                      server.accept(
                          new Work(
                              job.input(),
                              job.output(),
                              streamed ? first : () -> {},
                              () -> permit.release(job.usage())));
                    }
                  });
    };
  }

  /** What a peer is given as a call's round trip. */
  enum Signal {
    FIRST_TOKEN,
    LATENCY,
    LATENCY_PER_TOKEN
  }

  /** Refuses at once what is over one of Netflix's limits. */
  static Doorman of(Limit limit, Signal signal, SimulatedTime time) {
    int[] running = {0};
    return (job, server) -> {
      if (running[0] >= limit.getLimit()) {
        return;
      }
      int inFlight = ++running[0];
      long sent = time.nanoTime();
      long tokens = signal == Signal.LATENCY_PER_TOKEN ? job.output() : 1;
      Runnable sample =
          () -> limit.onSample(sent, (time.nanoTime() - sent) / tokens, inFlight, false);
      Runnable first = signal == Signal.FIRST_TOKEN ? sample : () -> {};
      Runnable last = signal == Signal.FIRST_TOKEN ? () -> {} : sample;
      server.accept(
          new Work(
              job.input(),
              job.output(),
              first,
              () -> {
                running[0]--;
                last.run();
              }));
    };
  }
}
