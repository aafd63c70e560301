package dev.llmbulkhead.redis;

import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.redis.StoredTerms.Origin;
import dev.llmbulkhead.shared.SharedTerms;
import dev.llmbulkhead.shared.SharedTerms.Allowance;
import java.time.Duration;
import java.util.HashMap;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Format v1 of the stored terms: {@code terms} and {@code origin} for replicas, {@code enforced}
 * for Lua. Other releases read and write it too, so a field may be added, but none may go or change
 * its meaning, and an added one must be optional.
 */
final class TermsJson {
  /**
   * Tells limits that have no allowances or deployments from those whose writer knew of neither.
   */
  private static final String KNOWS_ALLOWANCES = "knowsAllowances";

  private TermsJson() {}

  /**
   * Returns a name for limits, whatever their revision and the order of their classes. If a release
   * named unchanged limits anew, deploying it would undo operators' changes.
   */
  static String fingerprint(Limits limits) {
    ObjectNode node = Json.object();
    write(limits.withRevision(0), node);
    UUID digest = UUID.nameUUIDFromBytes(Json.write(node));
    return Long.toHexString(digest.getLeastSignificantBits());
  }

  static byte[] write(StoredTerms stored) {
    Limits limits = stored.terms().limits();
    ObjectNode root = Json.object().put(KNOWS_ALLOWANCES, true);
    ObjectNode terms = root.putObject("terms");
    write(limits, terms.putObject("limits"));
    ArrayNode forReplicas = terms.putArray("allowances");
    ArrayNode forLua =
        root.putObject("enforced")
            .put("slots", limits.maxConcurrent())
            .put("budget", limits.tokenBudget().orElse(Long.MAX_VALUE))
            .put("reserve", limits.highPriorityReserve())
            .put("refunds", limits.quota().map(quota -> quota.rule().refunds()).orElse(false))
            .putArray("allowances");
    for (Allowance allowance : stored.terms().allowances()) {
      add(allowance, forReplicas)
          .put("meter", allowance.meter().name())
          .put("span", allowance.span().toString());
      add(allowance, forLua)
          .put("meter", Exchange.METERS.indexOf(allowance.meter()) + 1)
          .put("span", TimeUnit.NANOSECONDS.convert(allowance.span()) / 1e3);
    }
    Origin origin = stored.origin();
    if (origin != null) {
      ObjectNode firstSeen =
          root.putObject("origin")
              .put("configuration", origin.configuration())
              .put("initialRevision", origin.initialRevision())
              .putObject("firstSeen");
      origin.firstSeen().forEach(firstSeen::put);
    }
    return Json.write(root);
  }

  private static ObjectNode add(Allowance allowance, ArrayNode list) {
    return list.addObject()
        .put("name", allowance.name())
        .put("capacity", allowance.capacity())
        .put("amount", allowance.amount())
        .put("windowed", allowance.windowed())
        .put("advisory", allowance.advisory());
  }

  private static void write(Limits limits, ObjectNode node) {
    ObjectNode classes =
        node.put("revision", limits.revision())
            .put("maxConcurrent", limits.maxConcurrent())
            .put("maxQueue", limits.maxQueue())
            .put("tokenBudget", orNull(limits.tokenBudget()))
            .put("highPriorityReserve", limits.highPriorityReserve())
            .putObject("classes");
    new TreeMap<>(limits.classes()).forEach((name, own) -> write(own, classes.putObject(name)));
    limits
        .quota()
        .ifPresentOrElse(
            quota -> write(quota, node.putObject("quota")), () -> node.putNull("quota"));
    AllowancesJson.write(limits.allowances(), node);
    limits
        .deployments()
        .forEach(
            (name, own) ->
                write(
                    own,
                    node.withArrayProperty("deployments")
                        .addObject()
                        .put("name", Escapes.escape(name))));
  }

  private static void write(Deployment deployment, ObjectNode node) {
    node.put("maxConcurrent", orNull(deployment.maxConcurrent()))
        .put("model", deployment.model().map(Escapes::escape).orElse(null))
        .put("contextLimit", orNull(deployment.contextLimit()))
        .put("tier", deployment.tier())
        .put("spillAfter", deployment.spillAfter().toString())
        .put("draining", deployment.draining());
    deployment.quota().ifPresent(quota -> write(quota, node.putObject("quota")));
  }

  private static void write(ClassLimits limits, ObjectNode node) {
    node.put("slotFloor", limits.slotFloor())
        .put("slotCeiling", orNull(limits.slotCeiling()))
        .put("tokenFloor", limits.tokenFloor())
        .put("tokenCeiling", orNull(limits.tokenCeiling()))
        .put("weight", limits.weight())
        .put("tenantSlots", orNull(limits.tenantSlots()))
        .put("tenantTokens", orNull(limits.tenantTokens()));
    AllowancesJson.write(limits.allowances(), node);
  }

  private static void write(Quota quota, ObjectNode node) {
    ChargingRule rule = quota.rule();
    node.putObject("rule")
        .put("basis", rule.basis().name())
        .put("refunds", rule.refunds())
        .put("cacheReadsFree", rule.cacheReadsFree())
        .put("outputWeight", rule.outputWeight())
        .put("refill", rule.refill().name())
        .put("requestSpan", rule.requestSpan().toString())
        .put("headroom", rule.headroom());
    ArrayNode rates = node.putArray("rates");
    for (Rate rate : quota.rates()) {
      rates
          .addObject()
          .put("meter", rate.meter().name())
          .put("amount", rate.amount())
          .put("period", rate.period().toString())
          .put("burst", rate.burst());
    }
  }

  /**
   * Reads terms.
   *
   * @param known limits whose allowances and deployments stand if release 0.1.0 wrote the terms,
   *     and so dropped them
   */
  static StoredTerms read(byte[] json, int offset, Limits known) {
    JsonNode root = Json.read(json, offset);
    JsonNode terms = root.required("terms");
    Limits limits = limits(terms.required("limits"));
    return new StoredTerms(
        new SharedTerms(
            root.has(KNOWS_ALLOWANCES) ? limits : withAdditionsOf(known, limits),
            terms.required("allowances").valueStream().map(TermsJson::allowance).toList()),
        root.hasNonNull("origin") ? origin(root.required("origin")) : null);
  }

  private static Limits withAdditionsOf(Limits known, Limits limits) {
    Limits whole = limits.withAllowances(known.allowances());
    for (var entry : limits.classes().entrySet()) {
      ClassLimits before = known.classes().getOrDefault(entry.getKey(), ClassLimits.none());
      whole = whole.withClass(entry.getKey(), entry.getValue().withAllowances(before.allowances()));
    }
    for (var entry : known.deployments().entrySet()) {
      whole = whole.withDeployment(entry.getKey(), entry.getValue());
    }
    return whole;
  }

  private static Allowance allowance(JsonNode node) {
    return new Allowance(
        node.required("name").asString(),
        Meter.valueOf(node.required("meter").asString()),
        node.required("capacity").asLong(),
        node.required("amount").asLong(),
        Duration.parse(node.required("span").asString()),
        node.required("windowed").asBoolean(),
        node.path("advisory").asBoolean(false));
  }

  private static Origin origin(JsonNode node) {
    var firstSeen = new HashMap<String, Long>();
    node.required("firstSeen").forEachEntry((name, time) -> firstSeen.put(name, time.asLong()));
    return new Origin(
        node.required("configuration").asString(),
        node.required("initialRevision").asLong(),
        firstSeen);
  }

  private static Limits limits(JsonNode node) {
    Limits limits =
        Limits.of(node.required("maxConcurrent").asInt())
            .withRevision(node.required("revision").asLong())
            .withMaxQueue(node.required("maxQueue").asInt())
            .withHighPriorityReserve(node.required("highPriorityReserve").asLong())
            .withAllowances(AllowancesJson.read(node));
    if (node.hasNonNull("tokenBudget")) {
      limits = limits.withTokenBudget(node.required("tokenBudget").asLong());
    }
    for (var entry : node.required("classes").properties()) {
      limits = limits.withClass(entry.getKey(), classLimits(entry.getValue()));
    }
    for (JsonNode each : node.path("deployments")) {
      limits =
          limits.withDeployment(
              Escapes.unescape(each.required("name").asString()), deployment(each));
    }
    return node.hasNonNull("quota") ? limits.withQuota(quota(node.required("quota"))) : limits;
  }

  private static Deployment deployment(JsonNode node) {
    return new Deployment(
        node.optional("quota").map(TermsJson::quota),
        node.path("maxConcurrent").intValueOpt(),
        node.optional("model")
            .filter(JsonNode::isString)
            .map(model -> Escapes.unescape(model.asString())),
        node.path("contextLimit").longValueOpt(),
        node.required("tier").asInt(),
        Duration.parse(node.required("spillAfter").asString()),
        node.required("draining").asBoolean());
  }

  private static ClassLimits classLimits(JsonNode node) {
    return new ClassLimits(
        node.required("slotFloor").asInt(),
        node.path("slotCeiling").intValueOpt(),
        node.required("tokenFloor").asLong(),
        node.path("tokenCeiling").longValueOpt(),
        node.required("weight").asInt(),
        node.path("tenantSlots").intValueOpt(),
        node.path("tenantTokens").longValueOpt(),
        AllowancesJson.read(node));
  }

  private static Quota quota(JsonNode node) {
    JsonNode rule = node.required("rule");
    return new Quota(
        new ChargingRule(
            ChargingRule.Basis.valueOf(rule.required("basis").asString()),
            rule.required("refunds").asBoolean(),
            rule.required("cacheReadsFree").asBoolean(),
            rule.required("outputWeight").asInt(),
            ChargingRule.Refill.valueOf(rule.required("refill").asString()),
            Duration.parse(rule.required("requestSpan").asString()),
            rule.required("headroom").asDouble()),
        node.required("rates").valueStream().map(TermsJson::rate).toList());
  }

  private static Rate rate(JsonNode node) {
    return new Rate(
        Meter.valueOf(node.required("meter").asString()),
        node.required("amount").asLong(),
        Duration.parse(node.required("period").asString()),
        node.required("burst").asLong());
  }

  private static @Nullable Long orNull(OptionalLong figure) {
    return figure.isPresent() ? figure.getAsLong() : null;
  }

  private static @Nullable Integer orNull(OptionalInt figure) {
    return figure.isPresent() ? figure.getAsInt() : null;
  }
}
