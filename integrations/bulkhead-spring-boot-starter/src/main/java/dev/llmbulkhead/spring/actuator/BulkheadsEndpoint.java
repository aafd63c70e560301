package dev.llmbulkhead.spring.actuator;

import dev.llmbulkhead.Mode;
import dev.llmbulkhead.spring.Bulkheads;
import dev.llmbulkhead.spring.config.BulkheadProperties;
import dev.llmbulkhead.spring.config.ClassProperties;
import dev.llmbulkhead.spring.config.QuotaProperties;
import dev.llmbulkhead.spring.config.StarterProperties;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.InvalidEndpointRequestException;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.lang.Nullable;

/** Shows limits and statistics, and changes limits where its access is unrestricted. */
// Boot 3.5 takes an argument as optional only by Spring's own annotation.
@SuppressWarnings("deprecation")
@Endpoint(id = "llmbulkheads", defaultAccess = Access.READ_ONLY)
public final class BulkheadsEndpoint {
  /** Every bulkhead, by name. */
  public record Overview(Map<String, Report> bulkheads) implements OperationResponseBody {}

  /** One bulkhead. Its limits are among its statistics. */
  public record Report(List<String> models, Mode mode, Map<String, ?> stats)
      implements OperationResponseBody {}

  private final Bulkheads bulkheads;
  private final Map<String, BulkheadProperties> properties;

  /** Makes the endpoint of the bulkheads that were built from {@code properties}. */
  public BulkheadsEndpoint(Bulkheads bulkheads, StarterProperties properties) {
    this.bulkheads = bulkheads;
    this.properties = properties.bulkheads();
  }

  /** Shows every bulkhead. */
  @ReadOperation
  public Overview bulkheads() {
    Map<String, Report> reports = new LinkedHashMap<>();
    properties.forEach((name, settings) -> reports.put(name, report(name, settings)));
    return new Overview(reports);
  }

  /** Shows one bulkhead, or returns null, which is a 404, if there is none of this name. */
  @ReadOperation
  public @Nullable Report bulkhead(@Selector String name) {
    BulkheadProperties settings = properties.get(name);
    return settings == null ? null : report(name, settings);
  }

  /**
   * Changes the limits that are given, all or none, and shows the result. Actuator takes only flat
   * arguments, so one call can change one class, named by {@code admissionClass}.
   */
  @WriteOperation
  public @Nullable Report changeLimits(
      @Selector String name,
      @Nullable Integer maxConcurrent,
      @Nullable Integer maxQueue,
      @Nullable Long tokenBudget,
      @Nullable Long highPriorityReserve,
      @Nullable Long requestsPerMinute,
      @Nullable Long tokensPerMinute,
      @Nullable Long inputTokensPerMinute,
      @Nullable Long outputTokensPerMinute,
      @Nullable Long requestsPerDay,
      @Nullable Long tokensPerDay,
      @Nullable String admissionClass,
      @Nullable Integer slotFloor,
      @Nullable Integer slotCeiling,
      @Nullable Long tokenFloor,
      @Nullable Long tokenCeiling,
      @Nullable Integer weight,
      @Nullable Integer tenantSlots,
      @Nullable Long tenantTokens) {
    var rates =
        new QuotaProperties(
            null,
            requestsPerMinute,
            tokensPerMinute,
            inputTokensPerMinute,
            outputTokensPerMinute,
            requestsPerDay,
            tokensPerDay,
            null);
    var classLimits =
        new ClassProperties(
            slotFloor, slotCeiling, tokenFloor, tokenCeiling, weight, tenantSlots, tenantTokens);
    var change =
        new LimitsChange(
            maxConcurrent,
            maxQueue,
            tokenBudget,
            highPriorityReserve,
            rates,
            admissionClass,
            classLimits);
    try {
      change.applyTo(bulkheads.get(name));
    } catch (IllegalArgumentException e) {
      String reason = String.valueOf(e.getMessage());
      throw new InvalidEndpointRequestException(reason, reason, e);
    }
    return bulkhead(name);
  }

  /** Forgets what a bulkhead has spent of its quota, and what replies have taught it. */
  @DeleteOperation
  public @Nullable Report resetQuota(@Selector String name, @Selector String part) {
    if (!properties.containsKey(name) || !part.equals("spent-quota")) {
      String reason =
          "The path must end in NAME/spent-quota, with a NAME of " + properties.keySet();
      throw new InvalidEndpointRequestException(reason, reason);
    }
    bulkheads.get(name).resetQuota();
    return bulkhead(name);
  }

  private Report report(String name, BulkheadProperties settings) {
    return new Report(
        settings.models(), settings.mode(), PlainData.fieldsOf(bulkheads.get(name).stats()));
  }
}
