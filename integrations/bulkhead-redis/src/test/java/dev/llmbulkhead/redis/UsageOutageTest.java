package dev.llmbulkhead.redis;

import static dev.llmbulkhead.redis.Call.done;
import static dev.llmbulkhead.redis.Call.reaches;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The usage store's leases and traffic, and what it does when the network or the server fails. */
@ExtendWith(NeedsServer.class)
class UsageOutageTest {
  private static final Cycle DAY = Cycle.rolling(Duration.ofDays(1));
  private static final Counter TOKENS = new Counter("chat", Unit.TOKENS, DAY, false);
  private static final Counter REQUESTS = new Counter("chat", Unit.REQUESTS, DAY, false);
  private static final Duration LEASE = Duration.ofMillis(500);

  @AutoClose private final Server server = new Server();
  @AutoClose private final Wire wire = new Wire();
  private final List<RedisUsageStore> stores = new ArrayList<>();
  private final long now = System.currentTimeMillis();
  private final RedisUsageStore witness =
      open(RedisLimits.of(server.client()).withTimeout(Fleet.NEVER_LATE).withLease(LEASE));

  @AfterEach
  void closeStores() {
    stores.forEach(RedisUsageStore::close);
  }

  private RedisUsageStore open(RedisLimits settings) {
    stores.add(RedisUsageStore.open(settings));
    Eventually.holds("the server", () -> reaches(stores.getLast()));
    return stores.getLast();
  }

  private RedisUsageStore behindWire(OutagePolicy policy) {
    return open(
        RedisLimits.of(server.client(wire::route))
            .withLease(LEASE)
            .withTimeout(Duration.ofSeconds(1))
            .withAssumedReplicas(4)
            .withOutagePolicy(policy));
  }

  private Call call(String tenant, long most) {
    return new Call(
        now, Account.tenant(tenant), null, false, most, Map.of(TOKENS, 1_000L, REQUESTS, 1_000L));
  }

  private void await(String tenant, long requests, long tokens, long held) {
    Eventually.holds(
        "%d requests, %d tokens and %d held".formatted(requests, tokens, held),
        () -> {
          if (!reaches(witness)) {
            return false;
          }
          Statement has = done(witness.read(Account.tenant(tenant), now));
          return has.total(REQUESTS) == requests
              && has.total(TOKENS) == tokens
              && has.held().getOrDefault(TOKENS, 0L) == held;
        });
  }

  /** Returns how many scripts the server has run. */
  private long scripts() {
    return Pattern.compile("cmdstat_eval(?:sha)?:calls=(\\d+)")
        .matcher(server.say("INFO commandstats"))
        .results()
        .mapToLong(found -> Long.parseLong(found.group(1)))
        .sum();
  }

  @Test
  void callsShareRoundTripsAndAnIdleStoreSendsOnlyItsHeartbeat() throws InterruptedException {
    long before = scripts();
    var holds = IntStream.range(0, 2_000).mapToObj(i -> call("t" + i, 1)).toList();
    server.freeze();
    var asked = holds.stream().map(witness::hold).toList();
    server.thaw();
    asked.forEach(hold -> ((Answer.Hold) done(hold)).settle(_ -> 1));
    Eventually.holds("the last charge", () -> done(witness.largest(TOKENS, 1, now)).size() == 1);
    await("t1999", 1, 1, 0);
    long since = System.nanoTime();
    long idle = scripts();
    assertThat(idle - before).isLessThan(1_000);

    Thread.sleep(LEASE);

    long sent = scripts() - idle;
    assertThat(sent).isLessThanOrEqualTo(2 + (System.nanoTime() - since) / (LEASE.toNanos() / 5));
  }

  @Test
  void aLongCallKeepsItsHoldUntilItsReplicaIsCutOffAndGetsItBackAfter() throws Exception {
    RedisUsageStore replica = behindWire(OutagePolicy.REFUSE_ALL);
    Answer.Hold running = call("a", 600).takeFrom(replica);
    Answer.Hold ending = call("a", 300).takeFrom(replica);
    Thread.sleep(LEASE.multipliedBy(2));
    await("a", 2, 0, 900);

    wire.cut();
    await("a", 2, 0, 0);
    ending.settle(_ -> 1);
    assertThatThrownBy(() -> call("a", 1).askOf(replica)).hasMessageContaining("cannot reach");
    wire.mend();

    await("a", 2, 1, 600);
    running.settle(_ -> 1);
    await("a", 2, 2, 0);
  }

  @Test
  void aChargeWhoseReplyIsLostCountsOnce() {
    RedisUsageStore replica = behindWire(OutagePolicy.REFUSE_ALL);
    Answer.Hold hold = call("a", 600).takeFrom(replica);

    wire.loseReplyTo(command -> command.contains(":t:a"));
    hold.settle(unit -> unit == Unit.REQUESTS ? 1 : 70);

    Eventually.holds("the loss", () -> wire.lostReplies.get() == 1);
    Eventually.holds("the server", () -> reaches(replica));
    await("a", 1, 70, 0);
  }

  @Test
  void aGrantThatComesTooLateIsGivenBackWithItsRequest() {
    RedisUsageStore replica = behindWire(OutagePolicy.REFUSE_ALL);
    call("a", 1).takeFrom(replica);

    server.freeze();
    assertThatThrownBy(() -> call("a", 600).askOf(replica)).hasMessageContaining("not replied");
    server.thaw();

    Eventually.holds("the server", () -> reaches(replica));
    await("a", 1, 0, 1);
  }

  @ParameterizedTest
  @CsvSource({"SHARE, 15", "ALLOW_ALL, 60", "REFUSE_ALL, 0"})
  void anOutageLetsThroughAShareOfWhatWasLeftAndBooksIt(OutagePolicy policy, int calls) {
    RedisUsageStore replica = behindWire(policy);
    ToLongFunction<Unit> all = unit -> unit == Unit.REQUESTS ? 1 : 400;
    call("a", 400).takeFrom(replica).settle(all);
    call("spent", 1_000).takeFrom(replica).settle(unit -> unit == Unit.REQUESTS ? 1 : 1_000);
    await("spent", 1, 1_000, 0);

    wire.cut();
    for (int i = 0; i < calls; i++) {
      call("a", 10).takeFrom(replica).settle(unit -> unit == Unit.REQUESTS ? 1 : 10);
    }

    for (String tenant : List.of("a", "spent", "unknown")) {
      assertThatThrownBy(() -> call(tenant, 1).askOf(replica)).hasMessageContaining("cannot reach");
    }
    wire.mend();
    await("a", 1 + calls, 400 + 10L * calls, 0);
  }

  @Test
  void afterAnEmptyRestartHoldsAreRestoredAndLaterChargesCount() {
    RedisUsageStore replica =
        open(RedisLimits.of(server.client()).withLease(LEASE).withTimeout(Fleet.NEVER_LATE));
    call("a", 600).takeFrom(replica);
    Answer.Hold ending = call("a", 100).takeFrom(replica);

    server.kill();
    ending.settle(unit -> unit == Unit.REQUESTS ? 1 : 50);
    server.startEmpty();

    await("a", 2, 50, 600);
  }

  @Test
  void aServerThatIsFullRefusesCallsAndLosesNoCharge() {
    Answer.Hold hold = call("a", 600).takeFrom(witness);

    server.say("CONFIG SET maxmemory 1");
    hold.settle(unit -> unit == Unit.REQUESTS ? 1 : 70);
    assertThatThrownBy(() -> call("b", 1).askOf(witness)).hasMessageContaining("OOM");
    server.say("CONFIG SET maxmemory 0");

    await("a", 1, 70, 0);
  }

  @Test
  void aServerThatHasForgottenTheScriptCostsNoCall() {
    server.say("SCRIPT FLUSH");

    assertThat(call("a", 1).askOf(witness)).isInstanceOf(Answer.Hold.class);
  }
}
