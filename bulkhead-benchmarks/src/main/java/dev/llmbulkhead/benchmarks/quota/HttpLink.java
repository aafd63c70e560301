package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.simulator.SimulatedProvider.INPUT_TOKENS_HEADER;
import static dev.llmbulkhead.simulator.SimulatedProvider.OUTPUT_TOKENS_HEADER;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.llmbulkhead.Registration;
import dev.llmbulkhead.TimeSource;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** A link over real HTTP and real time, to an OpenAI-shaped endpoint. */
final class HttpLink implements Link, TimeSource, AutoCloseable {
  private final ScheduledExecutorService loop = Executors.newSingleThreadScheduledExecutor();
  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final URI endpoint;
  private final AtomicLong served = new AtomicLong();
  private final AtomicLong refused = new AtomicLong();

  HttpLink(URI endpoint) {
    this.endpoint = endpoint;
  }

  @Override
  public TimeSource time() {
    return this;
  }

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }

  @Override
  public Registration schedule(long delayNanos, Runnable task) {
    var scheduled = loop.schedule(task, delayNanos, NANOSECONDS);
    return () -> scheduled.cancel(false);
  }

  @Override
  public void send(Job job, Consumer<Reply> onReply, Runnable onEnd) {
    String body =
        """
        {"model":"simulated","max_tokens":%d,"messages":[{"role":"user","content":"%s"}]}
        """
            .formatted(job.cap(), "x".repeat((int) job.characters()));
    var request =
        HttpRequest.newBuilder(endpoint)
            .header(INPUT_TOKENS_HEADER, Long.toString(job.input()))
            .header(OUTPUT_TOKENS_HEADER, Long.toString(job.output()))
            .POST(HttpRequest.BodyPublishers.ofString(body))
            .build();
    var _ =
        http.sendAsync(request, BodyHandlers.ofString())
            .thenAcceptAsync(
                response -> {
                  boolean accepted = response.statusCode() == 200;
                  (accepted ? served : refused).incrementAndGet();
                  String error = accepted ? "" : response.body();
                  onReply.accept(new Reply(response.statusCode(), response.headers().map(), error));
                  if (accepted) {
                    onEnd.run();
                  }
                },
                loop);
  }

  void resetCounts() {
    served.set(0);
    refused.set(0);
  }

  /** Returns how it has fared, if the provider would have served this many calls. */
  Outcome outcome(long allowed) {
    return new Outcome(
        (double) refused.get() / (served.get() + refused.get()), (double) served.get() / allowed);
  }

  @Override
  public void close() {
    loop.shutdownNow();
    http.shutdownNow();
  }
}
