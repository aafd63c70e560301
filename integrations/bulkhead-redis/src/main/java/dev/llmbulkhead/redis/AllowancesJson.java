package dev.llmbulkhead.redis;

import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Allowances;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The allowances of a bulkhead or class, as a field of its limits in {@link TermsJson}. */
final class AllowancesJson {
  private static final String FIELD = "allowances";

  private AllowancesJson() {}

  /** Writes nothing for none, so that limits without them keep their fingerprint. */
  static void write(Allowances allowances, ObjectNode limits) {
    if (allowances.equals(Allowances.none())) {
      return;
    }
    ObjectNode node = limits.putObject(FIELD);
    write(allowances.eachTenant(), node.putArray("eachTenant"));
    write(allowances.total(), node.putArray("total"));
    ArrayNode tenants = node.putArray("byTenant");
    allowances
        .byTenant()
        .forEach(
            (tenant, own) ->
                write(
                    own,
                    tenants.addObject().put("tenant", Escapes.escape(tenant)).putArray("own")));
  }

  private static void write(List<Allowance> allowances, ArrayNode list) {
    for (Allowance allowance : allowances) {
      list.addObject()
          .put("unit", allowance.unit().name())
          .put("amount", allowance.amount().toPlainString())
          .put("cycle", allowance.cycle().toString());
    }
  }

  static Allowances read(JsonNode limits) {
    JsonNode node = limits.path(FIELD);
    var byTenant = new HashMap<String, List<Allowance>>();
    for (JsonNode tenant : node.path("byTenant")) {
      byTenant.put(
          Escapes.unescape(tenant.required("tenant").asString()), list(tenant.required("own")));
    }
    return new Allowances(list(node.path("eachTenant")), byTenant, list(node.path("total")));
  }

  private static List<Allowance> list(JsonNode list) {
    return list.valueStream()
        .map(
            node ->
                new Allowance(
                    Unit.valueOf(node.required("unit").asString()),
                    new BigDecimal(node.required("amount").asString()),
                    Cycle.parse(node.required("cycle").asString())))
        .toList();
  }
}
