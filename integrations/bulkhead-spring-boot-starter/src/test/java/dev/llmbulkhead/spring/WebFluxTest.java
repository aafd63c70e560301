package dev.llmbulkhead.spring;

import static dev.llmbulkhead.spring.InShop.awaitPending;
import static dev.llmbulkhead.spring.InShop.takeSlot;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.reactor.netty.NettyReactiveWebServerFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;

@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class WebFluxTest implements RefusalReplies {
  private static final Running SHOP =
      new Running(
          OnNetty.class,
          "spring.config.location=classpath:shop.yml",
          "spring.main.web-application-type=reactive");

  /** Boot would prefer the Tomcat that the other tests need. */
  @SpringBootConfiguration(proxyBeanMethods = false)
  @Import(Shop.class)
  static class OnNetty {
    @Bean
    NettyReactiveWebServerFactory netty() {
      return new NettyReactiveWebServerFactory();
    }
  }

  @Override
  public Running shop() {
    return SHOP;
  }

  @AfterAll
  static void stop() {
    SHOP.close();
  }

  @Test
  void theEndpointChangesNothingUntilItsAccessAllows() throws Exception {
    assertThat(SHOP.get("/actuator/llmbulkheads/tuned").statusCode()).isEqualTo(200);

    var reply = SHOP.post("/actuator/llmbulkheads/tuned", "{\"maxConcurrent\": 9}");

    assertThat(reply.statusCode()).isEqualTo(405);
    assertThat(SHOP.bulkhead("tuned").limits().maxConcurrent()).isZero();
    String billed = "/actuator/llmbulkheads/billed";
    assertThat(SHOP.get(billed + "/balances?tenant=a").statusCode()).isEqualTo(200);
    assertThat(SHOP.get(billed + "/balances").body()).contains("just one of tenant");
    assertThat(SHOP.delete(billed + "/balances?tenant=a").statusCode()).isEqualTo(405);
    assertThat(SHOP.post(billed + "/grant", "{}").statusCode()).isEqualTo(405);
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void shutdownTurnsWaitersAwayAndLetsRunningCallsEnd() throws Exception {
    LlmBulkhead queued = SHOP.bulkhead("queued");
    Permit outsideAnyRequest = takeSlot(SHOP.bulkhead("strict"));
    SHOP.provider.holdAll();
    var running = SHOP.getAsync("/stream?model=queued");
    Running.await("a stream to start", () -> queued.stats().inFlight() == 1);
    var waitingCall = SHOP.getAsync("/call?model=queued");
    var waitingStream = SHOP.getAsync("/stream?model=queued");
    awaitPending(queued, 2);

    var closing = CompletableFuture.runAsync(SHOP.context::close, Thread::startVirtualThread);

    RefusalReplies.problemIn(waitingCall.get(), 503, "shutdown");
    RefusalReplies.problemIn(waitingStream.get(), 503, "shutdown");
    SHOP.provider.releaseAll();
    assertThat(running.get().body()).contains("every");
    assertThat(closing).isNotDone();
    outsideAnyRequest.close();
    closing.get();
  }
}
