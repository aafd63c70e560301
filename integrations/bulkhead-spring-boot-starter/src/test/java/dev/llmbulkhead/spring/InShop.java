package dev.llmbulkhead.spring;

import static dev.llmbulkhead.spring.Running.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.http.ReservedHeaders;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.ReceivedCall;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/**
 * A scenario in the one Spring MVC application that tests share, and that ends with the JVM. After
 * each, nothing may be held, and no reserved header may have been sent.
 */
abstract class InShop {
  static final Running SHOP =
      new Running(
          Shop.class,
          "spring.config.location=classpath:shop.yml",
          "management.endpoint.llmbulkheads.access=unrestricted");
  static final String ANSWER = "So the ship keeps every";

  final Shop.Chats chats = SHOP.bean(Shop.Chats.class);
  final LlmBulkhead queued = SHOP.bulkhead("queued");
  private final List<BulkheadEvent> events = new CopyOnWriteArrayList<>();
  private final int earlierCalls = SHOP.provider.calls().size();
  private List<Registration> listeners;

  @BeforeEach
  void listen() {
    listeners =
        SHOP.bean(Bulkheads.class).all().values().stream()
            .map(bulkhead -> bulkhead.subscribe(events::add))
            .toList();
  }

  @AfterEach
  void nothingIsLeft() {
    listeners.forEach(Registration::close);
    SHOP.bean(Bulkheads.class).all().values().forEach(InShop::awaitIdle);
    assertThat(received())
        .flatMap(call -> call.headers().keySet())
        .noneMatch(ReservedHeaders::isReserved);
  }

  /** Returns what the provider has received in this test. */
  List<ReceivedCall> received() {
    return SHOP.provider.calls().stream().skip(earlierCalls).toList();
  }

  <T extends BulkheadEvent> List<T> events(Class<T> type) {
    return events.stream().filter(type::isInstance).map(type::cast).toList();
  }

  List<CallInfo> admitted() {
    return events(BulkheadEvent.Admitted.class).stream().map(event -> event.call()).toList();
  }

  static Permit takeSlot(LlmBulkhead bulkhead) {
    return bulkhead.acquire(LlmRequest.builder().user("Hi").maxTokens(1).build()).orElseThrow();
  }

  static void awaitPending(LlmBulkhead bulkhead, int count) {
    await(count + " waiters", () -> bulkhead.stats().pending() == count);
  }

  static void awaitIdle(LlmBulkhead bulkhead) {
    await(
        bulkhead.name() + " to be idle",
        () -> {
          BulkheadStats now = bulkhead.stats();
          return now.inFlight() + now.pending() + now.bypasses().running() + now.inFlightTokens()
              == 0;
        });
  }
}
