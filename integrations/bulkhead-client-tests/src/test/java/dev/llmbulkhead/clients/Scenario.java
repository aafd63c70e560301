package dev.llmbulkhead.clients;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.Refusals;
import dev.llmbulkhead.http.ReservedHeaders;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.simulator.SimulatedProvider;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/**
 * A provider, a bulkhead and clients of one kind. After every scenario, nothing may be held, no
 * reserved header may have been sent, and no thread may have died of an exception.
 */
abstract class Scenario {
  static final String TEXT = "So the ship keeps every";
  static final int OUTPUT_TOKENS = 5;
  static final LlmRequest OUTER = LlmRequest.builder().user("outer").maxTokens(10).build();

  final SimulatedProvider provider =
      SimulatedProvider.builder().outputTokens(OUTPUT_TOKENS).start();
  final List<BulkheadEvent> events = new CopyOnWriteArrayList<>();
  final Clients kind;
  LlmBulkhead bulkhead;
  Client client;

  private final List<Client> opened = new CopyOnWriteArrayList<>();
  private final List<Throwable> uncaught = new CopyOnWriteArrayList<>();

  Scenario(Clients kind) {
    this.kind = kind;
  }

  @BeforeEach
  void catchUncaught() {
    Thread.setDefaultUncaughtExceptionHandler((_, thrown) -> uncaught.add(thrown));
  }

  @AfterEach
  void nothingIsLeft() throws Exception {
    try {
      awaitIdle();
      // A request that was cancelled on its way to the bulkhead may arrive even now.
      bulkhead.close();
      awaitIdle();
      BulkheadStats stats = bulkhead.stats();
      assertThat(stats.inFlightTokens()).isZero();
      assertThat(stats.counters().released()).isEqualTo(stats.counters().admitted());
      assertThat(stats.hookErrors()).isZero();
      assertThat(provider.calls())
          .flatMap(call -> call.headers().keySet())
          .noneMatch(ReservedHeaders::isReserved);
      assertThat(uncaught).isEmpty();
    } finally {
      Thread.setDefaultUncaughtExceptionHandler(null);
      provider.close();
      for (Client each : opened) {
        each.close();
      }
    }
  }

  static BulkheadBuilder slots(int count) {
    return LlmBulkhead.builder(Ask.MODEL, count).tokenBudget(100_000);
  }

  /** Builds the bulkhead, and a client that does not retry. */
  void use(BulkheadBuilder builder) {
    bulkhead = builder.build();
    bulkhead.subscribe(events::add);
    client = open(HttpBulkhead.of(bulkhead), "key", 0);
  }

  Client open(HttpBulkhead settings, String key, int retries) {
    return open(kind, settings, key, retries);
  }

  Client open(Clients other, HttpBulkhead settings, String key, int retries) {
    Client fresh = other.open(settings, provider.uri(), key, retries);
    opened.add(fresh);
    return fresh;
  }

  /** Calls from this thread. */
  Answer ask(Ask ask) {
    var answer = new Answer();
    client.ask(ask, answer);
    return answer;
  }

  /** Calls from a new thread, as this thread's caller. */
  Answer start(Ask ask) {
    var answer = new Answer();
    Client through = client;
    Caller.current().executor(Thread::startVirtualThread).execute(() -> through.ask(ask, answer));
    return answer;
  }

  /** Returns a stream that stalls once its caller has had this many pieces. */
  Reply stallingAfter(int pieces) {
    return Reply.normal().heldAfterChunks(pieces + client.eventsHeldBack());
  }

  Permit takeSlot() {
    return bulkhead.acquire(OUTER).orElseThrow();
  }

  <T extends BulkheadEvent> List<T> events(Class<T> type) {
    return events.stream().filter(type::isInstance).map(type::cast).toList();
  }

  /** Returns the releases so far, once there are this many. */
  List<BulkheadEvent.Released> releases(int count) {
    await(count + " releases", () -> events(BulkheadEvent.Released.class).size() >= count);
    return events(BulkheadEvent.Released.class);
  }

  List<Long> estimates() {
    return events(BulkheadEvent.Admitted.class).stream()
        .map(event -> event.call().reservation().input())
        .toList();
  }

  List<String> tenants() {
    return events(BulkheadEvent.Admitted.class).stream()
        .map(e -> e.call().tenant().orElse("none"))
        .toList();
  }

  static RejectReason refusal(Answer answer) throws Exception {
    Throwable failure = answer.failure();
    return Refusals.find(failure)
        .orElseThrow(() -> new AssertionError("This is no refusal", failure))
        .reason();
  }

  void awaitPending(int count) {
    await(count + " waiters", () -> bulkhead.stats().pending() == count);
  }

  void awaitIdle() {
    await(
        "an idle bulkhead",
        () -> {
          BulkheadStats stats = bulkhead.stats();
          int running = stats.inFlight() + stats.bypasses().running();
          return running + stats.pending() + stats.dedup().entries() == 0;
        });
  }

  static void await(String what, BooleanSupplier condition) {
    long deadline = System.nanoTime() + SECONDS.toNanos(20);
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("Waited in vain for " + what);
      }
      LockSupport.parkNanos(500_000);
    }
  }
}
