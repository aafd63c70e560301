package dev.llmbulkhead.examples.demo;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/**
 * Sends one burst of calls to a simulated provider twice: unprotected, then through a bulkhead. A
 * second burst meets an {@link Outage}.
 */
public final class Demo {
  private static final int CALLS = 3_000;
  private static final Duration BURST = Duration.ofSeconds(4);
  private static final int PROVIDER_FULL_SPEED = 128;
  private static final int PROVIDER_CAPACITY = 200;

  private Demo() {}

  /** Takes no arguments. */
  public static void main(String[] args) throws InterruptedException {
    System.out.printf(
        """
        %d calls, each on its own virtual thread, arrive within %d s: short chats and long summaries.
        The simulated provider slows down above %d calls at once and answers 429 above %d.
        Nothing is retried. With the bulkhead, chat may wait %d s and a summary %d s.
        """,
        CALLS,
        BURST.toSeconds(),
        PROVIDER_FULL_SPEED,
        PROVIDER_CAPACITY,
        Job.Kind.CHAT.patience.toSeconds(),
        Job.Kind.SUMMARY.patience.toSeconds());

    try (var client =
        new ChatClient(
            startProvider(
                "--capacity=" + PROVIDER_CAPACITY, "--slows-down-above=" + PROVIDER_FULL_SPEED))) {
      // Neither measured burst should pay for loading and compiling the code.
      var _ = withBulkhead(Job.burst(150, Duration.ofMillis(300)), client);

      List<Job> jobs = Job.burst(CALLS, BURST);
      new Report(unprotected(jobs, client), withBulkhead(jobs, client)).print();
    }
    Outage.play();
  }

  private static Burst unprotected(List<Job> jobs, ChatClient client) throws InterruptedException {
    return Burst.run(
        jobs,
        job -> {
          var _ = client.send(job);
          return true;
        });
  }

  private static Burst withBulkhead(List<Job> jobs, ChatClient client) throws InterruptedException {
    ClassLimits chat = ClassLimits.none().withSlotFloor(32).withTokenFloor(10_000).withWeight(4);
    try (LlmBulkhead bulkhead =
        LlmBulkhead.builder(ChatClient.MODEL, PROVIDER_FULL_SPEED)
            .tokenBudget(130_000)
            .admissionClass(Job.Kind.CHAT.label, chat)
            .admissionClass(Job.Kind.SUMMARY.label, ClassLimits.none())
            .fairQueue(CALLS)
            .deduplicate()
            .build()) {
      return Burst.run(jobs, job -> send(job, bulkhead, client));
    }
  }

  private static boolean send(Job job, LlmBulkhead bulkhead, ChatClient client) throws IOException {
    var request = LlmRequest.builder().user(job.prompt()).maxTokens(job.kind().maxTokens).build();
    var options =
        CallOptions.defaults().withClass(job.kind().label).withTimeout(job.kind().patience);
    var sent = new AtomicBoolean();
    var _ =
        bulkhead.run(
            request,
            options,
            _ -> {
              sent.set(true);
              return client.send(job);
            },
            usage -> usage);
    return sent.get();
  }

  /** This module requires only the API, so it starts the simulator as one of the JDK's tools. */
  static URI startProvider(String... options) {
    String[] speed = {
      "--first-token-millis=60", "--input-token-micros=50", "--output-token-micros=2500"
    };
    var address = new StringWriter();
    int status =
        ToolProvider.findFirst("simulated-provider")
            .orElseThrow(
                () -> new IllegalStateException("bulkhead-simulator is not on the module path"))
            .run(
                new PrintWriter(address),
                new PrintWriter(address),
                Stream.of(speed, options).flatMap(Stream::of).toArray(String[]::new));
    if (status != 0) {
      throw new IllegalStateException("The provider did not start: " + address);
    }
    return URI.create(address.toString().strip());
  }
}
