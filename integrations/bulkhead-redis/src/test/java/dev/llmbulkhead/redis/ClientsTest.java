package dev.llmbulkhead.redis;

import static dev.llmbulkhead.redis.Fleet.queue;
import static dev.llmbulkhead.redis.Fleet.shared;
import static dev.llmbulkhead.redis.Fleet.sized;
import static dev.llmbulkhead.redis.Fleet.take;
import static dev.llmbulkhead.redis.Fleet.takeAll;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.SharedState;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The user's own client: TLS, credentials, permissions and Sentinel. */
@ExtendWith(NeedsServer.class)
class ClientsTest {
  @AutoClose private final Fleet fleet = new Fleet();

  private static RedisClient client(RedisURI.Builder uri) {
    return RedisClient.create(Server.RESOURCES, uri.build());
  }

  @Test
  void afterAwaitDisconnectedTheClientHasNoConnectionOfOurs() throws InterruptedException {
    try (var node = new Node();
        RedisClient redis = client(RedisURI.Builder.redis(Node.HOST, node.port))) {
      RedisLimits limits = RedisLimits.of(redis).withTimeout(Fleet.NEVER_LATE);
      LlmBulkhead bulkhead = fleet.join(limits, 1, builder -> builder);
      node.signal("STOP");
      bulkhead.close();
      bulkhead.drain();

      var disconnected =
          CompletableFuture.supplyAsync(limits::awaitDisconnected, Thread::startVirtualThread);
      node.signal("CONT");

      assertThat(disconnected.join()).isTrue();
      assertThat(node.say("PUBSUB CHANNELS")).doesNotContain(fleet.name);
    }
  }

  @Test
  void theManualsExamplesWork() throws InterruptedException {
    try (var node = new Node()) {
      String redisUri = "redis://" + Node.HOST + ":" + node.port;

      RedisClient redis = RedisClient.create(redisUri);
      LlmBulkhead bulkhead =
          LlmBulkhead.builder("gpt-4o", 100)
              .name("chat")
              .tokenBudget(400_000)
              .quota(Quota.openAi().requestsPerMinute(5_000).tokensPerMinute(2_000_000))
              .shareLimits(RedisLimits.of(redis))
              .build();

      RedisLimits store =
          RedisLimits.of(redis)
              .withKeyPrefix("staging")
              .withTimeout(Duration.ofSeconds(1))
              .withOutagePolicy(OutagePolicy.REFUSE_ALL);

      Fleet.awaitState(bulkhead, SharedState.CONNECTED);
      take(bulkhead, 1).close();
      fleet.join(store, 1, builder -> builder);
      assertThat(node.say("KEYS *")).contains("llm-bulkhead:v1:{chat}", "staging:v1:{");

      bulkhead.close();
      bulkhead.drain();
      redis.shutdown();
    }
  }

  @Test
  void theManualsPermissionsAreEnoughAndAWrongPasswordIsAnOutage() {
    String rules =
        "~llm-bulkhead:* &llm-bulkhead:* +@connection +eval +evalsha +subscribe +publish +time"
            + " +hget +hmget +hset +hdel +hkeys +pexpire";
    try (var node = new Node("user app on >right " + rules);
        var right =
            client(
                RedisURI.Builder.redis(Node.HOST, node.port).withAuthentication("app", "right"));
        var wrong =
            client(
                RedisURI.Builder.redis(Node.HOST, node.port).withAuthentication("app", "wrong"))) {
      RedisLimits store = RedisLimits.of(right).withTimeout(Fleet.NEVER_LATE);
      LlmBulkhead replica = fleet.join(store, 1, builder -> builder);

      take(replica, 1).close();
      replica.close();

      Eventually.holds("the leave", () -> node.say("INFO commandstats").contains("cmdstat_hdel"));
      assertThat(node.say("ACL LOG")).isEqualTo("*0\r\n");
      LlmBulkhead lockedOut = fleet.start(RedisLimits.of(wrong), 1, builder -> builder);
      assertThat(shared(lockedOut).state()).isEqualTo(SharedState.NEVER_CONNECTED);
      take(lockedOut, 1);
      assertThat(shared(lockedOut).admittedAlone()).isEqualTo(1);
    }
  }

  @Test
  void theClientsTlsIsUsed(@TempDir Path folder) throws Exception {
    // With no port to listen on, the server only reads its settings and ends.
    assumeFalse(
        run(Node.PROGRAM, "--port", "0", "--tls-port", "0").contains("Bad directive"),
        "the server was built without TLS");
    Path keys = folder.resolve("keys.p12");
    String keytool = Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
    run(
        keytool,
        "-genkeypair",
        "-keyalg",
        "EC",
        "-alias",
        "node",
        "-dname",
        "CN=node",
        "-ext",
        "san=ip:" + Node.HOST,
        "-storepass",
        "secret",
        "-keystore",
        keys.toString());
    KeyStore store = KeyStore.getInstance(keys.toFile(), "secret".toCharArray());
    Path certificate = pem(folder, "CERTIFICATE", store.getCertificate("node").getEncoded());
    Path key =
        pem(folder, "PRIVATE KEY", store.getKey("node", "secret".toCharArray()).getEncoded());
    int port = Node.freePort();

    try (var node =
            new Node(
                "tls-port " + port,
                "tls-auth-clients no",
                "tls-cert-file \"" + certificate + "\"",
                "tls-key-file \"" + key + "\"");
        var client = client(RedisURI.Builder.redis(Node.HOST, port).withSsl(true))) {
      SslOptions trust = SslOptions.builder().trustManager(certificate.toFile()).build();
      client.setOptions(ClientOptions.builder().sslOptions(trust).build());

      take(fleet.join(RedisLimits.of(client).withTimeout(Fleet.NEVER_LATE), 1, b -> b), 1);

      assertThat(node.say("KEYS *")).contains(fleet.name);
    }
  }

  private static String run(String... command) throws IOException {
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    return new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
  }

  private static Path pem(Path folder, String kind, byte[] der) throws IOException {
    String body = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
    return Files.writeString(
        folder.resolve(kind),
        "-----BEGIN %s-----\n%s\n-----END %s-----\n".formatted(kind, body, kind));
  }

  @Test
  void withoutChannelsTheHeartbeatWakesWaiters() {
    try (var node = new Node("user app on >secret ~* resetchannels +@all");
        var client =
            client(
                RedisURI.Builder.redis(Node.HOST, node.port).withAuthentication("app", "secret"))) {
      RedisLimits store = RedisLimits.of(client).withTimeout(Fleet.NEVER_LATE);
      Permit held = take(fleet.join(store, 1, builder -> builder.maxQueue(1)), 1);
      CompletableFuture<Admission> waiter =
          queue(fleet.join(store, 1, builder -> builder.maxQueue(1)), sized(1));

      held.close();

      assertThat(waiter.join()).isInstanceOf(Permit.class);
    }
  }

  @Test
  void replicasFollowAFailoverToAServerThatHasFallenBehind() {
    try (var primary = new Node("repl-diskless-sync-delay 0");
        var standby = new Node("replicaof " + Node.HOST + " " + primary.port)) {
      Eventually.holds("the standby", () -> primary.say("ROLE").contains("" + standby.port));
      try (var sentinel =
              new Node(
                  "sentinel monitor main " + Node.HOST + " " + primary.port + " 1",
                  "sentinel down-after-milliseconds main 1500",
                  "sentinel failover-timeout main 3000");
          var client = client(RedisURI.Builder.sentinel(Node.HOST, sentinel.port, "main"))) {
        RedisLimits store = RedisLimits.of(client).withTimeout(Duration.ofSeconds(1));
        LlmBulkhead a = fleet.join(store, 4, builder -> builder);
        LlmBulkhead b = fleet.join(store, 4, builder -> builder);
        var spender = new Spender(store.withOutagePolicy(OutagePolicy.REFUSE_ALL));
        spender.spend("acme", 1_000);
        Permit running = spender.ask("acme", 5_000).orElseThrow();
        take(a, 1);
        fleet.awaitTotals(1, 0);
        Eventually.holds("the copy", () -> standby.say("KEYS *").contains(fleet.name));
        Eventually.holds(
            "the sentinel", () -> sentinel.say("SENTINEL REPLICAS main").contains("\r\nok\r\n"));
        primary.say("ACL SETUSER default -psync -sync");
        primary.say("CLIENT KILL TYPE replica");
        List<Permit> unreplicated = List.of(take(a, 1), take(a, 1));

        primary.close();
        running.release(TokenUsage.of(500, 200));
        Fleet.awaitState(a, SharedState.DISCONNECTED);
        Fleet.awaitState(b, SharedState.DISCONNECTED);

        fleet.awaitTotals(3, 0);
        assertThat(takeAll(b, 1)).hasSize(1);
        unreplicated.forEach(Permit::close);
        fleet.awaitTotals(2, 0);
        try (spender) {
          spender.awaitServer();
          assertThat(Spender.tokens(spender.balance("acme").used())).isEqualTo(1_700);
          assertThat(spender.balance("acme").held()).isZero();
        }
      }
    }
  }

  @Test
  void aClientThatDoesNotReconnectRecoversButOneThatWasShutDownIsLeftAlone()
      throws InterruptedException {
    try (var node = new Node()) {
      RedisClient client = client(RedisURI.Builder.redis(Node.HOST, node.port));
      client.setOptions(ClientOptions.builder().autoReconnect(false).build());
      RedisLimits store = RedisLimits.of(client).withLease(Duration.ofSeconds(1));
      LlmBulkhead replica = fleet.join(store.withTimeout(Fleet.NEVER_LATE), 1, b -> b);

      node.say("CLIENT KILL TYPE normal");
      Eventually.holds("an outage", () -> shared(replica).outages() > 0);
      Fleet.awaitState(replica, SharedState.CONNECTED);

      client.shutdown();
      Fleet.awaitState(replica, SharedState.DISCONNECTED);
      Thread.sleep(500);
      assertThat(node.say("CLIENT LIST")).containsOnlyOnce("laddr=");
    }
  }

  @Test
  void badSettingsAreNamed() {
    try (var client = RedisClient.create(Server.RESOURCES)) {
      RedisLimits store = RedisLimits.of(client);

      assertThatIllegalArgumentException()
          .isThrownBy(() -> LlmBulkhead.builder("gpt-4o", 1).shareLimits(store).build())
          .withMessageStartingWith("name is not set");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> fleet.start(store, 1, builder -> builder))
          .withMessageContaining("needs a URI");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> store.withKeyPrefix("{app}"))
          .withMessageStartingWith("keyPrefix");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> store.withLease(Duration.ofMillis(99)))
          .withMessageStartingWith("lease");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> store.withTimeout(Duration.ofSeconds(Long.MAX_VALUE)))
          .withMessageStartingWith("timeout");
    }
  }
}
