package dev.llmbulkhead.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.monitor.Counters;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Allowances;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Plays one scenario, with a thread for each call, and compares every step with its record. */
final class ScenarioPlayer {
  private static final LlmRequest REQUEST = LlmRequest.builder().user("scenario").build();

  private final JsonNode scenario;
  private final LlmBulkhead bulkhead;
  private final Map<Integer, Caller> waiting = new TreeMap<>();
  private final Map<Integer, Permit> permits = new HashMap<>();

  private record Caller(Thread thread, CompletableFuture<Admission> admission) {}

  ScenarioPlayer(JsonNode scenario) {
    this.scenario = scenario;
    Limits limits = limitsOf(scenario.get("limits"));
    BulkheadBuilder builder =
        LlmBulkhead.builder("gpt-4o", limits.maxConcurrent())
            .initialRevision(limits.revision())
            .maxQueue(limits.maxQueue())
            .highPriorityReserve(limits.highPriorityReserve());
    limits.tokenBudget().ifPresent(builder::tokenBudget);
    limits.classes().forEach(builder::admissionClass);
    if (scenario.hasNonNull("defaultClass")) {
      builder.defaultClass(scenario.get("defaultClass").asString());
    }
    bulkhead = builder.build();
  }

  void play() throws Exception {
    try (bulkhead) {
      int number = 0;
      for (JsonNode step : scenario.get("steps")) {
        String where = scenario.get("name").asString() + ", step " + number++ + ": " + step;
        assertSame(where, perform(step), step.path("result"));
        checkSettled(where, step.path("settled"));
        assertSame(where, state(), step.get("state"));
      }
      assertSame("totals", totals(), scenario.get("totals"));
    }
  }

  private ObjectNode perform(JsonNode step) {
    ObjectNode result = object();
    int id = step.path("id").asInt(0);
    Permit permit = permits.get(id);
    switch (step.get("op").asString()) {
      case "acquire" -> result = acquire(id, optionsOf(step));
      case "wouldAdmit" -> {
        Preview preview = bulkhead.wouldAdmit(REQUEST, optionsOf(step));
        result =
            preview
                .rejection()
                .map(ScenarioPlayer::describe)
                .orElse(result.put("outcome", lower(preview.outcome())));
      }
      case "interrupt" -> {
        waiting.get(id).thread().interrupt();
        waiting.get(id).admission().join();
      }
      case "report" -> result = report(permit, step);
      case "abandon" -> result.put("abandoned", permit.abandonBorrowedConcurrency());
      case "release" ->
          result.put(
              "refunded",
              step.hasNonNull("usage")
                  ? permit.release(usageOf(step.get("usage")))
                  : permit.release());
      case "applyLimits" ->
          result.put("applied", bulkhead.applyLimits(limitsOf(step.get("limits"))));
      case "setBudget" -> bulkhead.setBudget(step.get("budget").asLong());
      case "close" -> bulkhead.close();
      default -> throw new AssertionError("Unknown op in " + step);
    }
    return result;
  }

  private ObjectNode acquire(int id, CallOptions options) {
    int pending = bulkhead.stats().pending();
    var admission = new CompletableFuture<Admission>();
    Thread thread =
        Thread.startVirtualThread(
            () -> {
              try {
                admission.complete(bulkhead.acquire(REQUEST, options));
              } catch (Throwable thrown) {
                admission.completeExceptionally(thrown);
              }
            });
    while (!admission.isDone()) {
      if (bulkhead.stats().pending() > pending) {
        waiting.put(id, new Caller(thread, admission));
        return object().put("outcome", "queued");
      }
      LockSupport.parkNanos(10_000);
    }
    return record(id, admission.join());
  }

  private ObjectNode report(Permit permit, JsonNode step) {
    UsageReport report =
        step.hasNonNull("remainingOutput")
            ? permit.reportProgress(
                usageOf(step),
                step.get("remainingOutput").asLong(),
                step.path("safetyMargin").asLong(0))
            : permit.reportUsage(usageOf(step));
    ObjectNode result =
        object()
            .put("sequence", report.sequence())
            .put("held", report.held())
            .put("consumed", report.consumed())
            .put("overReservation", report.overReservation());
    return bulkhead.limits().tokenBudget().isPresent()
        ? result.put("outputRemaining", report.outputRemaining())
        : result;
  }

  /** The state's count of waiters, compared next, shows that no other waiter was let go. */
  private void checkSettled(String where, JsonNode settled) throws Exception {
    for (JsonNode expected : settled) {
      int id = expected.get("id").asInt();
      Admission admission = waiting.remove(id).admission().get(30, TimeUnit.SECONDS);
      assertSame(where, record(id, admission).put("id", id), expected);
    }
  }

  private ObjectNode record(int id, Admission admission) {
    return switch (admission) {
      case Rejection rejection -> describe(rejection);
      case Permit permit -> {
        permits.put(id, permit);
        yield object()
            .put("outcome", "admitted")
            .put("revision", permit.revision())
            .put("borrowedSlot", permit.borrowedSlot())
            .put("borrowedTokens", permit.borrowedTokens());
      }
    };
  }

  private static ObjectNode describe(Rejection rejection) {
    ObjectNode result =
        object().put("outcome", "rejected").put("reason", lower(rejection.reason()));
    rejection.constraint().ifPresent(constraint -> result.put("constraint", lower(constraint)));
    return result;
  }

  private ObjectNode state() {
    BulkheadStats stats = bulkhead.stats();
    ObjectNode state =
        object()
            .put("slots", stats.slotsInUse())
            .put("pending", stats.pending())
            .put("tokens", stats.inFlightTokens());
    stats
        .classes()
        .forEach(
            (name, own) ->
                state
                    .withObjectProperty("classes")
                    .putObject(name)
                    .put("slots", own.use().slotsInUse())
                    .put("tokens", own.use().tokensHeld()));
    return state;
  }

  private ObjectNode totals() {
    Counters counters = bulkhead.stats().counters();
    return object()
        .put("admitted", counters.admitted())
        .put("released", counters.released())
        .put("rejected", counters.rejected())
        .put("reserved", counters.reservedTokens())
        .put("consumed", counters.consumedTokens())
        .put("overrun", counters.overrunTokens())
        .put("refunded", counters.refundedTokens());
  }

  private static void assertSame(String where, ObjectNode actual, JsonNode expected) {
    // Through text, so that an int and a long of one value are equal.
    assertThat((Object) JsonMapper.shared().readTree(actual.toString()))
        .as(where)
        .isEqualTo(expected.isMissingNode() ? object() : expected);
  }

  private static Limits limitsOf(JsonNode json) {
    var classes = new LinkedHashMap<String, ClassLimits>();
    json.path("admissionClasses")
        .properties()
        .forEach(entry -> classes.put(entry.getKey(), classOf(entry.getValue())));
    JsonNode budget = json.path("tokenBudget");
    return new Snapshots.Limits(
        json.path("revision").asLong(0),
        json.get("maxConcurrent").asInt(),
        json.path("maxQueue").asInt(0),
        budget.hasNonNull("budget")
            ? OptionalLong.of(budget.get("budget").asLong())
            : OptionalLong.empty(),
        budget.path("highPriorityReserve").asLong(0),
        classes,
        Optional.empty(),
        Allowances.none(),
        Map.of());
  }

  private static ClassLimits classOf(JsonNode json) {
    ClassLimits limits =
        ClassLimits.none()
            .withSlotFloor(json.path("protectedConcurrent").asInt(0))
            .withTokenFloor(json.path("protectedInFlightTokens").asLong(0));
    if (json.hasNonNull("maxConcurrent")) {
      limits = limits.withSlotCeiling(json.get("maxConcurrent").asInt());
    }
    return json.hasNonNull("maxInFlightTokens")
        ? limits.withTokenCeiling(json.get("maxInFlightTokens").asLong())
        : limits;
  }

  private static CallOptions optionsOf(JsonNode step) {
    CallOptions options =
        CallOptions.defaults()
            .withReservation(
                Reservation.of(step.get("input").asLong(), step.get("maxOutput").asLong()))
            .withPriority(
                step.path("priority").asString("").equals("high")
                    ? Priority.HIGH
                    : Priority.NORMAL);
    return step.hasNonNull("class") ? options.withClass(step.get("class").asString()) : options;
  }

  private static TokenUsage usageOf(JsonNode json) {
    return TokenUsage.of(json.get("input").asLong(), json.get("output").asLong());
  }

  private static String lower(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static ObjectNode object() {
    return JsonMapper.shared().createObjectNode();
  }
}
