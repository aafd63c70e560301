package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.MissingInput;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/** {@code adaptiveConcurrency()} in front of a real server. */
public final class OnLlamaServer implements Experiment {
  private static final int FLOOD = 48;
  private static final Duration QUIET_GAP = Duration.ofSeconds(1);

  private record Figures(double tokensPerSecond, double quietP95) {}

  @Override
  public String title() {
    return "On llama-server";
  }

  @Override
  public String description() {
    return """
    A real `llama-server` streams short replies from the model in `-Dbench.model`. One tenant keeps 48 calls open, and a quiet one
    calls each second. Ours has a ceiling of 500 and a fair queue.
    """;
  }

  @Override
  public int order() {
    return 51;
  }

  @Override
  public Table run(Settings settings) throws Exception {
    String model = System.getProperty("bench.model", "");
    if (model.isEmpty() || !Files.exists(Path.of(model))) {
      throw new MissingInput("give a small GGUF model as -Dbench.model");
    }
    MissingInput.requireProgram("llama-server");
    Duration warmUp = Duration.ofSeconds(settings.quick() ? 1 : 15);
    Duration counted = Duration.ofSeconds(settings.quick() ? 2 : 14);
    var table =
        new Table(
            "Slots", "Tokens/s, bare", "**Ours**", "Quiet first token, p95, bare", "**Ours**");
    for (int slots : new int[] {2, 8}) {
      Figures bare = measure(model, slots, plainClient(), warmUp.dividedBy(3), counted);
      LlmBulkhead bulkhead =
          LlmBulkhead.builder("local", 500).adaptiveConcurrency().fairQueue(1_000).build();
      Figures ours =
          measure(
              model, slots, BulkheadHttpClient.protect(plainClient(), bulkhead), warmUp, counted);
      table.row(
          slots,
          bare.tokensPerSecond,
          ours.tokensPerSecond,
          Table.seconds(bare.quietP95),
          Table.seconds(ours.quietP95));
    }
    return table.note(
        "One run of %d s, after %d s in which the limit is found."
            .formatted(counted.toSeconds(), warmUp.toSeconds()));
  }

  private static HttpClient plainClient() {
    return HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  }

  private static Figures measure(
      String model, int slots, HttpClient client, Duration warmUp, Duration counted)
      throws IOException, InterruptedException, ExecutionException {
    var threads = Executors.newVirtualThreadPerTaskExecutor();
    var tokens = new LongAdder();
    try (var server = new LlamaServer(model, slots)) {
      URI chat = server.uri("/v1/chat/completions");
      for (int i = 0; i < FLOOD; i++) {
        var _ =
            threads.submit(
                () -> {
                  while (!threads.isShutdown()) {
                    call(client, chat, "flood", tokens);
                  }
                  return null;
                });
      }
      List<Future<Double>> quiet = new ArrayList<>();
      Runnable quietCall =
          () -> quiet.add(threads.submit(() -> call(client, chat, "quiet", tokens)));
      repeatFor(warmUp, quietCall);
      quiet.clear();
      long start = System.nanoTime();
      long before = tokens.sum();
      repeatFor(counted, quietCall);
      double perSecond = (tokens.sum() - before) * 1e9 / (System.nanoTime() - start);
      List<Double> waits = new ArrayList<>();
      for (Future<Double> call : quiet) {
        waits.add(call.get());
      }
      waits.sort(null);
      return new Figures(perSecond, waits.get((int) Math.ceil(0.95 * waits.size()) - 1));
    } finally {
      threads.shutdownNow();
      client.shutdownNow();
    }
  }

  private static void repeatFor(Duration length, Runnable call) throws InterruptedException {
    for (long i = 0; i < length.dividedBy(QUIET_GAP); i++) {
      call.run();
      Thread.sleep(QUIET_GAP);
    }
  }

  /** The server closes idle connections, which the JDK's client may find out only by sending. */
  private static Stream<String> send(HttpClient client, HttpRequest request, int retries)
      throws IOException, InterruptedException {
    try {
      return client.send(request, BodyHandlers.ofLines()).body();
    } catch (IOException closed) {
      if (retries == 0) {
        throw closed;
      }
      return send(client, request, retries - 1);
    }
  }

  /** Counts each token as it comes, and returns the seconds to the first. */
  private static double call(HttpClient client, URI chat, String tenant, LongAdder tokens)
      throws Exception {
    var random = ThreadLocalRandom.current();
    String body =
        """
        {"model": "local", "stream": true, "max_tokens": %d, "messages": [{"role": "user", "content": "%d"}]}
        """
            .formatted(random.nextInt(8, 25), random.nextInt());
    var request =
        HttpRequest.newBuilder(chat)
            .header("Content-Type", "application/json")
            .POST(BodyPublishers.ofString(body))
            .build();
    long start = System.nanoTime();
    try (Stream<String> lines =
        CallerContext.ofTenant(tenant).call(() -> send(client, request, 2))) {
      List<Long> times =
          lines
              .filter(line -> line.contains("\"content\":\""))
              .map(
                  _ -> {
                    tokens.increment();
                    return System.nanoTime();
                  })
              .toList();
      return (times.getFirst() - start) / 1e9;
    }
  }
}
