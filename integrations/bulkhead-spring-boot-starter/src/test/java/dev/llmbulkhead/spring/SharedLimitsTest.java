package dev.llmbulkhead.spring;

import static dev.llmbulkhead.spring.Running.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.usage.Account;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.redis.core.StringRedisTemplate;

/** Two replicas, on a Redis server that only the application's own settings can reach. */
class SharedLimitsTest {
  private static final String PROGRAM = System.getProperty("redis.server", "redis-server");
  private static final String PASSWORD = "only-for-this-test";

  @SpringBootConfiguration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class Replica {}

  private int port;
  private Process server;

  @BeforeEach
  void startServer() throws IOException {
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    try {
      server = new ProcessBuilder(PROGRAM, "-").redirectErrorStream(true).start();
    } catch (IOException missing) {
      if (Boolean.getBoolean("redis.required")) {
        throw missing;
      }
      abort(PROGRAM + " cannot be run: install it, or name another with -Dredis.server");
    }
    try (var config = server.outputWriter()) {
      config.write(
          "bind 127.0.0.1\nport %s\nsave \"\"\nrequirepass %s\n".formatted(port, PASSWORD));
    }
    assertThat(server.inputReader().lines().anyMatch(line -> line.contains("Ready to accept")))
        .as("the server started")
        .isTrue();
  }

  @AfterEach
  void stopServer() {
    if (server != null) {
      server.destroyForcibly().onExit().join();
    }
  }

  private Running replica() throws IOException {
    return new Running(
        Replica.class,
        Manual.locationOf(Manual.yamlWith("shared: true")),
        "llm-bulkhead.usage-store=redis",
        "llm-bulkhead.bulkheads.chat.tenant-quota=1M tokens per 24h",
        "llm-bulkhead.redis.timeout=20s",
        "llm-bulkhead.redis.lease=5m",
        "llm-bulkhead.redis.outage-policy=refuse-all",
        "spring.main.web-application-type=none",
        "spring.ai.model.chat=openai",
        "spring.data.redis.host=127.0.0.1",
        "spring.data.redis.port=" + port,
        "spring.data.redis.password=" + PASSWORD,
        "spring.data.redis.database=3");
  }

  @Test
  void replicasShareLimitsAndOneThatShutsDownGivesItsSlotBackAndItsLastCharge() throws Exception {
    try (Running first = replica();
        Running second = replica();
        var warnings = new Warnings("io.lettuce")) {
      LlmBulkhead bulkhead = first.bulkhead("chat");
      ChatClient chat = second.bean(ChatClient.Builder.class).build();
      bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(1));
      await("the new limit", () -> second.bulkhead("chat").limits().maxConcurrent() == 1);
      Permit held = InShop.takeSlot(bulkhead);

      assertThatExceptionOfType(BulkheadRejectedException.class)
          .isThrownBy(() -> chat.prompt("Hello").call().content());
      assertThatExceptionOfType(BulkheadRejectedException.class)
          .isThrownBy(() -> chat.prompt("Hello").stream().content().blockLast());
      assertThat(second.bean(StringRedisTemplate.class).keys("shop:*")).isNotEmpty();

      var closing = CompletableFuture.runAsync(first.context::close, Thread::startVirtualThread);
      await("the shutdown", () -> bulkhead.stats().closed());
      held.release(TokenUsage.of(70, 7));
      closing.get();

      assertThat(second.bulkhead("chat").usage().balances(Account.tenant("")).getFirst().used())
          .isEqualByComparingTo("77");

      await("the slot", () -> second.bulkhead("chat").stats().shared().get().slotsInUse() == 0);
      assertThat(chat.prompt("Hello").call().content()).isEqualTo(InShop.ANSWER);

      second.context.close();
      assertThat(warnings.all()).isEmpty();
    }
  }
}
