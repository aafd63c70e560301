package dev.llmbulkhead.redis;

import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.SharedTerms;
import java.util.List;
import java.util.concurrent.TimeUnit;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The terms as the server stores them: {@code terms} for replicas, {@code enforced} for Lua. */
final class TermsJson {
  static final JsonMapper JSON =
      JsonMapper.builder()
          .disable(tools.jackson.databind.DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
          .build();

  private TermsJson() {}

  static byte[] write(SharedTerms terms) {
    Limits limits = terms.limits();
    ObjectNode root = JSON.createObjectNode().putPOJO("terms", terms);
    ArrayNode allowances =
        root.putObject("enforced")
            .put("slots", limits.maxConcurrent())
            .put("budget", limits.tokenBudget().orElse(Long.MAX_VALUE))
            .put("reserve", limits.highPriorityReserve())
            .put("refunds", limits.quota().map(quota -> quota.rule().refunds()).orElse(false))
            .putArray("allowances");
    for (SharedTerms.Allowance allowance : terms.allowances()) {
      allowances
          .addObject()
          .put("name", allowance.name())
          .put("meter", Exchange.METERS.indexOf(allowance.meter()) + 1)
          .put("capacity", allowance.capacity())
          .put("amount", allowance.amount())
          .put("span", TimeUnit.NANOSECONDS.convert(allowance.span()) / 1e3)
          .put("windowed", allowance.windowed());
    }
    return JSON.writeValueAsBytes(root);
  }

  static SharedTerms read(byte[] json, int offset) {
    JsonNode terms = JSON.readTree(json, offset, json.length - offset).required("terms");
    var allowances = JSON.treeToValue(terms.required("allowances"), SharedTerms.Allowance[].class);
    return new SharedTerms(limits(terms.required("limits")), List.of(allowances));
  }

  private static Limits limits(JsonNode stored) {
    Limits limits =
        Limits.of(stored.required("maxConcurrent").asInt())
            .withRevision(stored.required("revision").asLong())
            .withMaxQueue(stored.required("maxQueue").asInt())
            .withHighPriorityReserve(stored.required("highPriorityReserve").asLong());
    if (stored.hasNonNull("tokenBudget")) {
      limits = limits.withTokenBudget(stored.required("tokenBudget").asLong());
    }
    for (var entry : stored.required("classes").properties()) {
      limits =
          limits.withClass(entry.getKey(), JSON.treeToValue(entry.getValue(), ClassLimits.class));
    }
    return stored.hasNonNull("quota")
        ? limits.withQuota(JSON.treeToValue(stored.required("quota"), Quota.class))
        : limits;
  }
}
