package dev.llmbulkhead.redis;

import static dev.llmbulkhead.redis.Fleet.refusal;
import static dev.llmbulkhead.redis.Fleet.take;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.SharedTerms;
import dev.llmbulkhead.shared.SharedTerms.Allowance;
import dev.llmbulkhead.usage.Allowances;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Opens hashes that release 0.1.0 really wrote. Each file says what is in it. */
@ExtendWith(NeedsServer.class)
class UpgradeTest {
  private static final Quota QUOTA = Quota.settled().requestsPerMinute(600).tokensPerDay(1_000_000);
  private static final ClassLimits CHAT =
      ClassLimits.none().withSlotFloor(1).withTokenCeiling(1_500_000);
  private static final Limits LIMITS =
      Limits.of(5)
          .withMaxQueue(2)
          .withTokenBudget(2_000_000)
          .withHighPriorityReserve(100)
          .withClass("chat", CHAT)
          .withQuota(QUOTA);

  @AutoClose private static Server server;
  @AutoClose private final Fleet fleet = new Fleet();
  private final RedisLimits store = RedisLimits.of(server.client()).withTimeout(Fleet.NEVER_LATE);

  @BeforeAll
  static void startServer() {
    server = new Server();
  }

  private static BulkheadBuilder configure(BulkheadBuilder builder) {
    return builder
        .maxQueue(2)
        .tokenBudget(2_000_000)
        .highPriorityReserve(100)
        .admissionClass("chat", CHAT)
        .quota(QUOTA);
  }

  /** Returns a hash's fields, as if they had been written just now. */
  private static Map<String, byte[]> fixture(String name) throws IOException {
    var text = new HashMap<String, String>();
    try (var in = UpgradeTest.class.getResourceAsStream(name + ".hash")) {
      new String(in.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> !line.startsWith("#"))
          .map(line -> line.split(" ", 2))
          .forEach(words -> text.put(words[0], words[1]));
    }
    long then = Long.parseLong(text.remove("time"));
    var fields = new HashMap<String, byte[]>();
    text.forEach((field, value) -> fields.put(field, redated(value, then)));
    return fields;
  }

  /** Any eight bytes that read as a time near the capture are one. */
  private static byte[] redated(String base64, long then) {
    long since = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()) - then;
    var bytes = ByteBuffer.wrap(Base64.getDecoder().decode(base64)).order(ByteOrder.LITTLE_ENDIAN);
    for (int at = 0; at + Double.BYTES <= bytes.limit(); at++) {
      if (Math.abs(bytes.getDouble(at) - (double) then) < 600e6) {
        bytes.putDouble(at, bytes.getDouble(at) + (double) since);
      }
    }
    return bytes.array();
  }

  private void load(String name) throws IOException {
    fixture(name)
        .forEach(
            (field, value) ->
                server.with(commands -> commands.hset(key(), field.getBytes(UTF_8), value)));
  }

  @Test
  void itsLimitsHoldsAndSpentQuotaAreFound() throws IOException {
    load("spent");

    LlmBulkhead replica = fleet.join(store, 5, UpgradeTest::configure);

    assertThat(replica.limits()).isEqualTo(LIMITS);
    Fleet.awaitTotals(replica, 2, 1, 0);
    take(replica, 390_000);
    refusal(replica, 20_000);
    assertThat(Logged.about(fleet.name)).isEmpty();
  }

  @Test
  void anOperatorsChangesAreKept() throws IOException {
    load("revised");

    LlmBulkhead replica = fleet.join(store, 5, UpgradeTest::configure);

    assertThat(replica.limits())
        .isEqualTo(
            LIMITS.withRevision(2).withMaxConcurrent(7).withQuota(QUOTA.tokensPerDay(800_000)));
    assertThat(Logged.about(fleet.name)).singleElement().asString().contains("keeps them");
    // The operator's quota is a hard cap now, of which 600,000 are spent.
    BareGate beside = fleet.bare(store, new SharedTerms(LIMITS, List.of()));
    assertThat(((Gate.Denial) beside.ask(300_000)).quotaDelay()).isGreaterThan(ofHours(23));
    assertThat(fleet.join(store, 6, UpgradeTest::configure).limits().maxConcurrent()).isEqualTo(6);
  }

  @Test
  void itsPauseIsPassedOnForCallsThatNameNoUpstream() throws IOException {
    load("revised");

    BareGate replica = fleet.bare(store, new SharedTerms(LIMITS, List.of()));

    assertThat(replica.pauses).extracting(BareGate.Pause::upstream).containsExactly("");
    assertThat(replica.pauses.getFirst().left()).isBetween(ofSeconds(60), ofSeconds(100));
  }

  @Test
  void aBucketBecomesAWindowWithWhatItHadSpentAtTheSameRevision() throws IOException {
    load("spent");
    var window =
        new Allowance("TOKENS/PT24H/0", Meter.TOKENS, 1_000_000, 1_000_000, ofDays(1), true, false);
    var terms = new SharedTerms(LIMITS, List.of(window));

    BareGate first = fleet.bare(store, terms);
    BareGate second = fleet.bare(store, terms);

    assertThat(first.spendAll(100_000)).isEqualTo(4);
    assertThat(((Gate.Denial) second.ask(100_000)).quotaDelay()).isGreaterThan(ofHours(23));
    assertThat(second.gate.propose(terms).toCompletableFuture().join()).isEqualTo(LIMITS);
  }

  @Test
  void oldReplicasAreLeftToRestoreTheirOwnShare() throws IOException {
    load("spent");
    LlmBulkhead replica = fleet.join(store, 5, UpgradeTest::configure);

    server.with(commands -> commands.del(key()));

    // Half of the 600,000 is restored, and half of the rest is left to the absent replica.
    take(replica, 340_000);
    refusal(replica, 20_000);
  }

  @Test
  void debtOf159HoursIsCutToAMinute() throws IOException {
    load("in-debt");

    LlmBulkhead replica =
        fleet.join(store, 5, builder -> builder.quota(Quota.settled().tokensPerMinute(450_000)));

    assertThat(refusal(replica, 1).retryAfter().orElseThrow())
        .isBetween(ofSeconds(20), ofMinutes(1).plusSeconds(1));
  }

  private static Limits allowing(Limits limits, long requests) {
    Quota quota = Quota.settled().requestsPerMinute(requests);
    return limits
        .withAllowances(Allowances.none().withTenantQuota(quota))
        .withClass("chat", CHAT.withQuota(quota));
  }

  private Limits storedLimits() {
    byte[] terms = server.with(commands -> commands.hget(key(), "terms".getBytes(UTF_8)));
    return TermsJson.read(terms, 0, LIMITS).terms().limits();
  }

  @ParameterizedTest
  @CsvSource({"spent, 5", "revised, 7"})
  void itsHashTakesNoAllowancesFromANewReplica(String hash, int slots) throws IOException {
    load(hash);

    fleet.bare(store, new SharedTerms(allowing(LIMITS, 9), List.of())).sync();

    assertThat(storedLimits().maxConcurrent()).isEqualTo(slots);
    assertThat(storedLimits()).isEqualTo(allowing(storedLimits(), 9));
  }

  @Test
  void limitsThatAnOldReplicaRewritesKeepTheAllowancesInForce() throws IOException {
    LlmBulkhead replica = fleet.join(store, 5, UpgradeTest::configure);
    assertThat(replica.applyLimits(allowing(replica.limits().nextRevision(), 9))).isTrue();

    // What an operator's change on a replica of that release leaves behind.
    Map<String, byte[]> theirs = fixture("revised");
    for (String field : List.of("terms", "revision", "state")) {
      server.with(commands -> commands.hset(key(), field.getBytes(UTF_8), theirs.get(field)));
    }

    Eventually.holds("the change", () -> replica.limits().maxConcurrent() == 7);
    assertThat(replica.limits()).isEqualTo(allowing(replica.limits(), 9));
    assertThat(storedLimits()).isEqualTo(replica.limits());
  }

  /** That release read limits into records of this shape, with a mapper at its defaults. */
  record OldLimits(int maxConcurrent, Map<String, OldClass> classes) {}

  record OldClass(int slotFloor) {}

  @Test
  void allowancesOnlyAddFieldsThatItPassesOver() {
    JsonNode without = written(LIMITS);
    JsonNode with = written(allowing(LIMITS, 9));

    assertThat(new JsonMapper().treeToValue(with.at("/terms/limits"), OldLimits.class))
        .isEqualTo(new OldLimits(5, Map.of("chat", new OldClass(1))));
    assertThat(((ObjectNode) with.at("/terms/limits")).remove("allowances")).isNotNull();
    ((ObjectNode) with.at("/terms/limits/classes/chat")).remove("allowances");
    assertThat(with).isEqualTo(without);
  }

  @Test
  void deploymentsKeepTheirOrderAndOutlastWhatAnOldReplicaWrites() throws IOException {
    Deployment spare =
        Deployment.of(QUOTA)
            .withMaxConcurrent(3)
            .withModel("m\ud800")
            .withContextLimit(9)
            .withTier(2, ofSeconds(2))
            .withDraining(true);
    Limits routed =
        Limits.of(5).withDeployment("west", spare).withDeployment("east", Deployment.of());

    Limits read = TermsJson.read(Json.write(written(routed)), 0, LIMITS).terms().limits();
    Limits rewritten = TermsJson.read(fixture("revised").get("terms"), 0, routed).terms().limits();

    assertThat(read).isEqualTo(routed);
    assertThat(read.deployments().keySet()).containsExactly("west", "east");
    assertThat(rewritten.deployments()).isEqualTo(routed.deployments());
    assertThat(TermsJson.fingerprint(routed)).isNotEqualTo(TermsJson.fingerprint(Limits.of(5)));
  }

  private static JsonNode written(Limits limits) {
    return Json.read(TermsJson.write(new StoredTerms(new SharedTerms(limits, List.of()), null)), 0);
  }

  /** If this fails, replicas of that release cannot read ours, and the key's format must change. */
  @Test
  void termsAreWrittenAsThatReleaseWroteThemButForAdditions() throws IOException {
    byte[] theirs = fixture("revised").get("terms");

    JsonNode ours = Json.read(TermsJson.write(TermsJson.read(theirs, 0, LIMITS)), 0);

    ours.findParents("advisory").forEach(allowance -> ((ObjectNode) allowance).remove("advisory"));
    ((ObjectNode) ours).remove("knowsAllowances");
    assertThat(ours).isEqualTo(Json.read(theirs, 0));
  }

  private byte[] key() {
    return ("llm-bulkhead:v1:{" + fleet.name + "}").getBytes(UTF_8);
  }
}
