package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.BUDGET_LIMIT;
import static dev.llmbulkhead.RejectReason.CONCURRENCY_LIMIT;
import static dev.llmbulkhead.RejectReason.TIMEOUT;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.PROMPT;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Profile;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Allowances;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The builder's defaults and checks, and the options of one call. */
class ConfigurationTest {
  private static final long MAX_TOKENS = 1_000_000_000_000L;
  private static final ClassLimits NONE = ClassLimits.none();
  private static final LlmRequest UNCAPPED = LlmRequest.builder().user(PROMPT).build();

  private final SimulatedTime time = new SimulatedTime();

  @Test
  void everyFeatureIsOffByDefault() {
    LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 3).build();

    assertThat(bulkhead.name()).isEqualTo("gpt-4o");
    assertThat(bulkhead.limits())
        .isEqualTo(
            new Snapshots.Limits(
                0,
                3,
                0,
                OptionalLong.empty(),
                0,
                Map.of(),
                Optional.empty(),
                Allowances.none(),
                Map.of()));
    assertThat(bulkhead.estimate(UNCAPPED))
        .isEqualTo(
            Reservation.of(TokenEstimator.modelAware().inputTokens(UNCAPPED, "gpt-4o"), 2_048));
    String inner =
        bulkhead.run(REQUEST, _ -> start(() -> bulkhead.run(REQUEST, _ -> "own")).result());
    assertThat(inner).isEqualTo("own");
  }

  @Test
  void theBatchProfileQueuesTwentyForThirtySeconds() {
    LlmBulkhead bulkhead = Fixtures.builder(1, time).profile(Profile.BATCH).build();

    assertThat(bulkhead.limits().maxQueue()).isEqualTo(20);
    assertWaitsExactly(bulkhead, Duration.ofSeconds(30));
  }

  @Test
  void explicitSettingsWinOverTheProfileInAnyOrder() {
    Profile own = Profile.of(7, Duration.ofMinutes(1));
    for (LlmBulkhead bulkhead :
        List.of(
            Fixtures.builder(1, time).profile(own).maxQueue(2).queueTimeout(SECOND).build(),
            Fixtures.builder(1, time).maxQueue(2).queueTimeout(SECOND).profile(own).build())) {
      assertThat(bulkhead.limits().maxQueue()).isEqualTo(2);
      assertWaitsExactly(bulkhead, SECOND);
    }
    assertThat(Fixtures.builder(1, time).maxQueue(0).profile(own).build().limits().maxQueue())
        .isZero();
    assertWaitsExactly(
        Fixtures.builder(1, time).maxQueue(2).profile(own).build(), Duration.ofMinutes(1));
  }

  private void assertWaitsExactly(LlmBulkhead bulkhead, Duration timeout) {
    keep(bulkhead.acquire(REQUEST).orElseThrow());
    var waiter = keep(bulkhead.acquireAsync(REQUEST, DEFAULTS));
    time.advance(timeout.minusNanos(1));
    assertThat(waiter).isNotDone();
    time.advance(Duration.ofNanos(1));
    assertThat(rejection(waiter.resultNow()).reason()).isEqualTo(TIMEOUT);
  }

  static Stream<Arguments> invalidSettings() {
    return Stream.of(
        invalid("maxQueue", "-1", "at least 0", b -> b.maxQueue(-1)),
        invalid("name", "\" \"", "not blank", b -> b.name(" ")),
        invalid(
            "queueTimeout", "-1 second", "zero or longer", b -> b.queueTimeout(SECOND.negated())),
        invalid("tokenBudget", "-5", "10^12", b -> b.tokenBudget(-5)),
        invalid("tokenBudget", "1000000000001", "10^12", b -> b.tokenBudget(MAX_TOKENS + 1)),
        invalid("outputCap", "-1", "10^12", b -> b.outputCap(-1)),
        invalid("revision", "-1", "at least 0", b -> b.initialRevision(-1)),
        invalid("highPriorityReserve", "11", "10", b -> b.tokenBudget(10).highPriorityReserve(11)),
        invalid("highPriorityReserve", "1", "tokenBudget", b -> b.highPriorityReserve(1)),
        invalid("defaultClass", "b", "[a]", b -> b.admissionClass("a", NONE).defaultClass("b")),
        invalid("class name", "\"\"", "not blank", b -> b.admissionClass("", NONE)),
        invalid(
            "slotFloor",
            "2",
            "slotCeiling of 1",
            b -> b.admissionClass("a", NONE.withSlotFloor(2).withSlotCeiling(1))),
        invalid(
            "tokenFloor",
            "9",
            "tokenCeiling of 8",
            b -> b.tokenBudget(10).admissionClass("a", NONE.withTokenFloor(9).withTokenCeiling(8))),
        invalid(
            "slot floors",
            "5",
            "maxConcurrent of 4",
            b ->
                b.admissionClass("a", NONE.withSlotFloor(2))
                    .admissionClass("b", NONE.withSlotFloor(3))),
        invalid(
            "token floors",
            "11",
            "tokenBudget of 10",
            b ->
                b.tokenBudget(10)
                    .admissionClass("a", NONE.withTokenFloor(5))
                    .admissionClass("b", NONE.withTokenFloor(6))),
        invalid(
            "tokenFloor", "5", "tokenBudget", b -> b.admissionClass("a", NONE.withTokenFloor(5))),
        invalid(
            "tokenCeiling",
            "5",
            "tokenBudget",
            b -> b.admissionClass("a", NONE.withTokenCeiling(5))));
  }

  private static Arguments invalid(
      String setting, String value, String rule, UnaryOperator<BulkheadBuilder> edit) {
    return arguments(setting, value, rule, edit);
  }

  @ParameterizedTest(name = "{0} of {1}")
  @MethodSource("invalidSettings")
  void anInvalidSettingIsNamedWithItsValueAndRule(
      String setting, String value, String rule, UnaryOperator<BulkheadBuilder> edit) {
    BulkheadBuilder builder = edit.apply(Fixtures.builder(4, time));

    assertThatIllegalArgumentException()
        .isThrownBy(builder::build)
        .withMessageContainingAll(setting, value, rule);
  }

  @Test
  void theModelAndTheSlotsAreChecked() {
    assertThatIllegalArgumentException()
        .isThrownBy(LlmBulkhead.builder(" ", 1)::build)
        .withMessageContainingAll("model", "not blank");
    assertThatIllegalArgumentException()
        .isThrownBy(LlmBulkhead.builder("m", -1)::build)
        .withMessageContainingAll("maxConcurrent", "-1", "at least 0");
  }

  @Test
  void noSlotsStartsClosedToTrafficUntilALaterRevision() {
    LlmBulkhead bulkhead = Fixtures.builder(0, time).maxQueue(5).initialRevision(7).build();

    Rejection refused = rejection(bulkhead.acquire(REQUEST));
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(1));

    assertThat(refused.reason()).isEqualTo(CONCURRENCY_LIMIT);
    assertThat(refused.revision()).isEqualTo(7);
    assertThat(refused.neverFits()).isFalse();
    assertThat(bulkhead.acquire(REQUEST).orElseThrow().revision()).isEqualTo(8);
  }

  @Test
  void aBudgetOfZeroRefusesEveryCallThatReservesTokens() {
    LlmBulkhead bulkhead = Fixtures.builder(2, time).tokenBudget(0).build();

    assertThat(rejection(bulkhead.acquire(REQUEST, reserving(1, 0))).reason())
        .isEqualTo(BUDGET_LIMIT);
    assertThat(keep(bulkhead.acquire(REQUEST, reserving(0, 0)))).isInstanceOf(Permit.class);
  }

  @Test
  void theModelAndTheOutputCapHoldWithAnyEstimator() {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("12345", 1)
            .outputCap(77)
            .tokenBudget(1_000)
            .estimator((_, model) -> model.length())
            .build();

    assertThat(bulkhead.estimate(UNCAPPED.toBuilder().model("123").build()))
        .isEqualTo(Reservation.of(3, 77));
    assertThat(bulkhead.estimate(REQUEST)).isEqualTo(Reservation.of(5, 50));
    assertThat(bulkhead.acquire(UNCAPPED).orElseThrow().reservation())
        .isEqualTo(Reservation.of(5, 77));
    assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(82);
  }

  @Test
  void theLargestTokenFiguresDoNotOverflow() {
    LlmBulkhead bulkhead = Fixtures.builder(3, time).tokenBudget(MAX_TOKENS).build();
    Permit permit = keep(bulkhead.acquire(REQUEST, reserving(MAX_TOKENS, 0)).orElseThrow());

    assertThat(permit.reportUsage(TokenUsage.of(MAX_TOKENS, MAX_TOKENS)).held())
        .isEqualTo(2 * MAX_TOKENS);
    assertThat(rejection(bulkhead.acquire(REQUEST, reserving(MAX_TOKENS, MAX_TOKENS))).neverFits())
        .isTrue();
    permit.release();
    assertIdle(bulkhead);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anyDurationWorks(boolean systemClock) {
    Duration forEver = ChronoUnit.FOREVER.getDuration();
    var builder = systemClock ? LlmBulkhead.builder("gpt-4o", 1) : Fixtures.builder(1, time);
    LlmBulkhead bulkhead =
        builder.maxQueue(2).queueTimeout(forEver).admissionClass("a", NONE).build();
    Permit holder = keep(bulkhead.acquire(REQUEST).orElseThrow());
    CallOptions options =
        DEFAULTS.withTimeout(Duration.ofDays(365 * 100)).withBorrowDeadline(forEver);
    var first = blocked(() -> bulkhead.run(REQUEST, _ -> 1));
    var second = blocked(() -> bulkhead.run(REQUEST, options, _ -> 2));
    var drain = blocked(() -> bulkhead.drain(forEver));

    time.advance(Duration.ofDays(365 * 99));
    holder.release();

    assertThat(first.result() + second.result()).isEqualTo(3);
    assertThat(drain.result().drained()).isTrue();
  }

  @Test
  void anUnknownClassThrowsAndChangesNothing() {
    LlmBulkhead classed = Fixtures.builder(1, time).admissionClass("chat", NONE).build();
    LlmBulkhead plain = Fixtures.builder(1, time).build();
    CallOptions options = DEFAULTS.withClass("bulk");
    BulkheadStats before = classed.stats();

    assertThatIllegalArgumentException()
        .isThrownBy(() -> classed.run(REQUEST, options, _ -> 1))
        .withMessageContainingAll("bulk", "chat");
    assertThatIllegalArgumentException().isThrownBy(() -> classed.wouldAdmit(REQUEST, options));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> plain.acquire(REQUEST, options))
        .withMessageContainingAll("bulk", "no classes");
    assertThat(classed.stats()).isEqualTo(before);
  }

  @Test
  void theDefaultClassIsTheFirstUnlessOneIsNamed() {
    var builder = Fixtures.builder(1, time).admissionClass("z", NONE).admissionClass("a", NONE);

    assertThat(builder.build().acquire(REQUEST).orElseThrow().admissionClass()).hasValue("z");
    assertThat(builder.defaultClass("a").build().acquire(REQUEST).orElseThrow().admissionClass())
        .hasValue("a");
  }
}
