package dev.llmbulkhead.redis;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.shared.SharedTerms;
import java.util.concurrent.TimeUnit;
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
    return JSON.readerFor(SharedTerms.class)
        .at("/terms")
        .readValue(json, offset, json.length - offset);
  }
}
