package dev.llmbulkhead.benchmarks.admission;

import static dev.llmbulkhead.benchmarks.admission.Peers.REPLY;

import com.github.benmanes.caffeine.cache.AsyncCache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.request.LlmRequest;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import tools.jackson.databind.SerializationFeature;
import tools.jackson.databind.json.JsonMapper;

/** A thousand identical calls that become one. */
@State(Scope.Benchmark)
public class IdenticalCalls implements Comparison {
  private static final int CALLERS = 1_000;
  private static final String PROMPT = "Summarise the quarterly report for the board. ".repeat(22);
  private static final JsonMapper SORTED =
      JsonMapper.builder().enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS).build();

  private final LlmBulkhead bulkhead = LlmBulkhead.builder(Peers.MODEL, 10).deduplicate().build();
  private final AsyncCache<ByteBuffer, String> cache = Caffeine.newBuilder().buildAsync();

  @Override
  public String title() {
    return "Identical calls";
  }

  @Override
  public String description() {
    return """
    1,000 virtual threads each build the same 1 KB request, and the provider answers once all have asked. A run
    fails unless the provider was called exactly once. The peer is a Caffeine `AsyncCache` whose key is likewise a
    SHA-256 of the whole request, written by Jackson with sorted keys. In its second row it hashes the prompt alone,
    which is less work than ours. The time is for each caller.
    """;
  }

  @Override
  public int order() {
    return 31;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        Row.of("1,000 identical calls", "deduplicated")
            .against("Caffeine `AsyncCache`", "caffeine")
            .against("The same, hashing the prompt alone", "caffeineOnPrompt"));
  }

  @Benchmark
  @OperationsPerInvocation(CALLERS)
  public void deduplicated() throws InterruptedException {
    long hits = bulkhead.stats().dedup().hits();
    var provider = new Provider(() -> bulkhead.stats().dedup().hits() == hits + CALLERS - 1);
    provider.serve(
        () ->
            bulkhead.run(
                LlmRequest.builder().user(PROMPT).maxTokens(100).param("temperature", 0.2).build(),
                _ -> provider.call()));
  }

  @Benchmark
  @OperationsPerInvocation(CALLERS)
  public void caffeine() throws InterruptedException {
    cached(
        () ->
            SORTED.writeValueAsBytes(
                Map.of(
                    "messages",
                    List.of(Map.of("role", "user", "content", PROMPT)),
                    "max_tokens",
                    100,
                    "temperature",
                    0.2)));
  }

  @Benchmark
  @OperationsPerInvocation(CALLERS)
  public void caffeineOnPrompt() throws InterruptedException {
    cached(() -> PROMPT.getBytes(StandardCharsets.UTF_8));
  }

  private void cached(Supplier<byte[]> request) throws InterruptedException {
    var asked = new LongAdder();
    var provider = new Provider(() -> asked.sum() == CALLERS);
    provider.serve(
        () -> {
          CompletableFuture<String> reply =
              cache.get(
                  sha256(request.get()),
                  (_, _) ->
                      CompletableFuture.supplyAsync(provider::call, Thread::startVirtualThread));
          asked.increment();
          reply.join();
        });
    cache.synchronous().invalidateAll();
  }

  private static ByteBuffer sha256(byte[] bytes) {
    try {
      return ByteBuffer.wrap(MessageDigest.getInstance("SHA-256").digest(bytes));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  private static final class Provider {
    private final BooleanSupplier allAsked;
    private final CountDownLatch started = new CountDownLatch(CALLERS);
    private final AtomicInteger calls = new AtomicInteger();

    Provider(BooleanSupplier allAsked) {
      this.allAsked = allAsked;
    }

    @SuppressWarnings("ThreadPriorityCheck") // Waits out the last few callers.
    String call() {
      calls.incrementAndGet();
      try {
        started.await();
      } catch (InterruptedException e) {
        throw new IllegalStateException(e);
      }
      while (calls.get() == 1 && !allAsked.getAsBoolean()) {
        Thread.yield();
      }
      return REPLY;
    }

    void serve(Runnable caller) throws InterruptedException {
      Peers.onVirtualThreads(
          CALLERS,
          () -> {
            started.countDown();
            caller.run();
          });
      if (calls.get() != 1) {
        throw new IllegalStateException("The provider was called " + calls + " times");
      }
    }
  }
}
