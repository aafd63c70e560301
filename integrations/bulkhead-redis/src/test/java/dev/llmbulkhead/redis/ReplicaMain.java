package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.simulator.SimulatedProvider;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;

/** A replica in a JVM of its own. It obeys one command on each line, and answers with a line. */
final class ReplicaMain {
  static final int SLOTS = 8;
  static final int BUDGET = 2_000;

  private final RedisLimits store;
  private final List<Permit> held = new ArrayList<>();
  private final List<Thread> callers = new ArrayList<>();
  private final AtomicInteger served = new AtomicInteger();
  private LlmBulkhead bulkhead;
  private Spender spender;
  private volatile boolean resting;

  private ReplicaMain(int port) {
    store = RedisLimits.of(Server.client(port, Server.RESOURCES)).withTimeout(Fleet.NEVER_LATE);
  }

  public static void main(String[] args) throws Exception {
    var replica = new ReplicaMain(Integer.parseInt(args[0]));
    var in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    try {
      for (String line; (line = in.readLine()) != null; ) {
        System.out.println(replica.obey(List.of(line.split(" ", -1))));
      }
    } catch (Exception | AssertionError e) {
      System.out.println(e);
    } finally {
      System.exit(0);
    }
  }

  static BulkheadBuilder limits(BulkheadBuilder builder) {
    return builder.tokenBudget(BUDGET).fairQueue(100);
  }

  private int obey(List<String> words) throws InterruptedException, IOException {
    switch (words.getFirst()) {
      case "join" -> join(words);
      case "warm" -> send(URI.create(words.get(1)), 10, 1, 1);
      case "take" -> {
        List<Permit> more = Fleet.takeAll(bulkhead, 100);
        held.addAll(more);
        return more.size();
      }
      case "release" -> held.forEach(Permit::close);
      case "load" -> {
        for (int i = 0; i < 2 * SLOTS; i++) {
          var random = new Random(i);
          int most = Integer.parseInt(words.get(2));
          callers.add(
              Thread.startVirtualThread(() -> call(URI.create(words.get(1)), most, random)));
        }
      }
      case "meter" ->
          spender = new Spender(store.withLease(Duration.ofSeconds(Long.parseLong(words.get(1)))));
      case "exhaust" -> {
        return spender.exhaust(words.get(1), Integer.parseInt(words.get(2)));
      }
      case "spend-and-hold" -> {
        spender.spend(words.get(1), Spender.ALLOWANCE / 4);
        held.add(spender.ask(words.get(1), Spender.ALLOWANCE / 2).orElseThrow());
      }
      case "rest" -> {
        resting = true;
        for (Thread caller : callers) {
          caller.join();
        }
        resting = false;
        callers.clear();
        return served.getAndSet(0);
      }
      default -> throw new IllegalArgumentException(words.toString());
    }
    return 0;
  }

  /** Takes a name and a lease in seconds, and perhaps a quota's rule, tokens, seconds and burst. */
  private void join(List<String> words) {
    if (bulkhead != null) {
      bulkhead.close();
    }
    BulkheadBuilder builder =
        limits(LlmBulkhead.builder("gpt-4o", SLOTS))
            .name(words.get(1))
            .shareLimits(store.withLease(Duration.ofSeconds(Long.parseLong(words.get(2)))));
    if (words.size() > 3) {
      Quota preset = words.get(3).equals("AZURE") ? Quota.azure() : Quota.bedrock();
      Quota quota =
          preset.limit(
              Meter.TOKENS,
              Long.parseLong(words.get(4)),
              Duration.ofSeconds(Long.parseLong(words.get(5))));
      builder.quota(
          words.size() > 6 ? quota.burst(Meter.TOKENS, Long.parseLong(words.get(6))) : quota);
    }
    bulkhead = builder.build();
    Fleet.awaitState(bulkhead, SharedState.CONNECTED);
  }

  private void call(URI provider, int mostTokens, Random random) {
    while (!resting) {
      int input = 10 + random.nextInt(mostTokens / 2 - 10);
      int cap = 10 + random.nextInt(mostTokens / 2 - 10);
      int output = 1 + random.nextInt(cap);
      var options = CallOptions.defaults().withReservation(Reservation.of(input, cap));
      try (Permit permit = bulkhead.acquire(Fleet.REQUEST, options).orElseThrow()) {
        send(provider, input, cap, output);
        permit.release(TokenUsage.of(input, output));
        served.incrementAndGet();
      } catch (IOException refused) {
        // The provider counts it.
      }
    }
  }

  private static void send(URI provider, int input, int cap, int output) throws IOException {
    var http =
        (HttpURLConnection)
            provider.resolve("/v1/chat/completions").toURL().openConnection(Proxy.NO_PROXY);
    http.setDoOutput(true);
    http.setRequestProperty(SimulatedProvider.INPUT_TOKENS_HEADER, "" + input);
    http.setRequestProperty(SimulatedProvider.OUTPUT_TOKENS_HEADER, "" + output);
    // A provider that estimates takes a token for four characters, and three more.
    String body =
        """
        {"model": "gpt-4o", "max_tokens": %d, "messages": [{"role": "user", "content": "%s"}]}\
        """
            .formatted(cap, "word".repeat(input - 3));
    http.getOutputStream().write(body.getBytes(UTF_8));
    try (var reply = http.getInputStream()) {
      reply.readAllBytes();
    }
  }
}
