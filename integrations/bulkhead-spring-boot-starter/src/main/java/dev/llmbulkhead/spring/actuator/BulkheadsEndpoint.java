package dev.llmbulkhead.spring.actuator;

import static dev.llmbulkhead.spring.actuator.Arguments.count;
import static dev.llmbulkhead.spring.actuator.Arguments.limits;
import static dev.llmbulkhead.spring.actuator.Arguments.smallCount;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.spring.Bulkheads;
import dev.llmbulkhead.spring.config.AllowancesChange;
import dev.llmbulkhead.spring.config.BulkheadProperties;
import dev.llmbulkhead.spring.config.ClassProperties;
import dev.llmbulkhead.spring.config.QuotaProperties;
import dev.llmbulkhead.spring.config.StarterProperties;
import dev.llmbulkhead.usage.Balance;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.lang.Nullable;

/** Shows limits, statistics and usage, and makes changes where its access is unrestricted. */
// Boot 3.5 takes an argument as optional only by Spring's own annotation.
@SuppressWarnings("deprecation")
@Endpoint(id = "llmbulkheads", defaultAccess = Access.READ_ONLY)
public final class BulkheadsEndpoint {
  /** Every bulkhead, by name. */
  public record Overview(Map<String, Report> bulkheads) implements OperationResponseBody {}

  /** One bulkhead. Its limits are among its statistics. */
  public record Report(List<String> models, Mode mode, Map<String, ?> stats)
      implements OperationResponseBody {}

  /** How accounts stand against their limits. */
  public record Balances(List<?> balances) implements OperationResponseBody {
    static Balances of(List<Balance> balances) {
      return new Balances(balances.stream().map(PlainData::fieldsOf).toList());
    }
  }

  /** Why an operation was refused or has failed. */
  public record Failure(String reason) implements OperationResponseBody {}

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
    properties.keySet().forEach(name -> reports.put(name, report(name)));
    return new Overview(reports);
  }

  /** Shows one bulkhead, or returns null, which is a 404, if there is none of this name. */
  @ReadOperation
  public @Nullable Report bulkhead(@Selector String name) {
    return properties.containsKey(name) ? report(name) : null;
  }

  /**
   * Changes the limits that are given, all or none, and shows the result. Actuator takes only flat
   * arguments, so one call can change one class, named by {@code admissionClass}.
   */
  @WriteOperation
  public Object changeLimits(
      @Selector String name,
      @Nullable String maxConcurrent,
      @Nullable String maxQueue,
      @Nullable String tokenBudget,
      @Nullable String highPriorityReserve,
      @Nullable String requestsPerMinute,
      @Nullable String tokensPerMinute,
      @Nullable String inputTokensPerMinute,
      @Nullable String outputTokensPerMinute,
      @Nullable String requestsPerDay,
      @Nullable String tokensPerDay,
      @Nullable String admissionClass,
      @Nullable String slotFloor,
      @Nullable String slotCeiling,
      @Nullable String tokenFloor,
      @Nullable String tokenCeiling,
      @Nullable String weight,
      @Nullable String tenantSlots,
      @Nullable String tenantTokens,
      @Nullable String tenantQuota,
      @Nullable String tenantSpend,
      @Nullable String quota,
      @Nullable String spend,
      @Nullable String deployment,
      @Nullable String draining) {
    return answer(
        () -> {
          var rates =
              new QuotaProperties(
                  null,
                  count(requestsPerMinute),
                  count(tokensPerMinute),
                  count(inputTokensPerMinute),
                  count(outputTokensPerMinute),
                  count(requestsPerDay),
                  count(tokensPerDay),
                  null);
          var given =
              new AllowancesChange(limits(tenantQuota), limits(tenantSpend), null, limits(spend));
          AllowancesChange ofClass = admissionClass == null ? AllowancesChange.NONE : given;
          var classLimits =
              new ClassProperties(
                  smallCount(slotFloor),
                  smallCount(slotCeiling),
                  count(tokenFloor),
                  count(tokenCeiling),
                  smallCount(weight),
                  smallCount(tenantSlots),
                  count(tenantTokens),
                  ofClass.tenantQuota(),
                  ofClass.tenantSpend(),
                  limits(quota),
                  ofClass.spend());
          new LimitsChange(
                  smallCount(maxConcurrent),
                  smallCount(maxQueue),
                  count(tokenBudget),
                  count(highPriorityReserve),
                  rates,
                  admissionClass == null ? given : AllowancesChange.NONE,
                  admissionClass,
                  classLimits,
                  deployment,
                  Arguments.flag(draining))
              .applyTo(bulkheads.get(name));
          return report(name);
        });
  }

  /** Shows an account's {@code balances}, or the {@code largest} tenants. */
  @ReadOperation
  public Object usage(
      @Selector String name,
      @Selector String part,
      @Nullable String tenant,
      @Nullable String admissionClass,
      @Nullable String total,
      @Nullable String unit,
      @Nullable String count) {
    return answer(
        () -> {
          UsageRequest request = request(name, tenant, admissionClass, total);
          return switch (part) {
            case "balances" -> Balances.of(request.balances());
            case "largest" -> Balances.of(request.largest(unit, count));
            default -> throw unknownPath("balances or largest");
          };
        });
  }

  /** Makes a {@code grant}, or sets a tenant's {@code own-limits}, and shows the balances. */
  @WriteOperation
  public Object changeUsage(
      @Selector String name,
      @Selector String part,
      @Nullable String tenant,
      @Nullable String admissionClass,
      @Nullable String total,
      @Nullable String unit,
      @Nullable String amount,
      @Nullable String quota,
      @Nullable String spend) {
    return answer(
        () -> {
          UsageRequest request = request(name, tenant, admissionClass, total);
          return switch (part) {
            case "grant" -> Balances.of(request.grant(unit, amount));
            case "own-limits" -> Balances.of(request.setOwnLimits(quota, spend));
            default -> throw unknownPath("grant or own-limits");
          };
        });
  }

  /** Forgets an account's {@code balances}, or the {@code spent-quota} and what replies taught. */
  @DeleteOperation
  public Object reset(
      @Selector String name,
      @Selector String part,
      @Nullable String tenant,
      @Nullable String admissionClass,
      @Nullable String total) {
    return answer(
        () ->
            switch (part) {
              case "balances" -> Balances.of(request(name, tenant, admissionClass, total).reset());
              case "spent-quota" -> {
                bulkheads.get(name).resetQuota();
                yield report(name);
              }
              default -> throw unknownPath("balances or spent-quota");
            });
  }

  private UsageRequest request(
      String name,
      @Nullable String tenant,
      @Nullable String admissionClass,
      @Nullable String total) {
    LlmBulkhead bulkhead = bulkheads.get(name);
    String usageName = Objects.requireNonNullElse(settings(name).usageName(), name);
    return new UsageRequest(
        bulkhead, usageName, tenant, admissionClass, Objects.equals(Arguments.flag(total), true));
  }

  private static IllegalArgumentException unknownPath(String parts) {
    return new IllegalArgumentException("The path must end in " + parts);
  }

  /** A failure is a reply of its own, since Boot by default hides an exception's message. */
  private static Object answer(Supplier<OperationResponseBody> operation) {
    try {
      return operation.get();
    } catch (IllegalArgumentException | IllegalStateException e) {
      return new WebEndpointResponse<>(
          new Failure(String.valueOf(e.getMessage())),
          e instanceof IllegalArgumentException
              ? WebEndpointResponse.STATUS_BAD_REQUEST
              : WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE);
    }
  }

  private BulkheadProperties settings(String name) {
    return Objects.requireNonNull(properties.get(name));
  }

  private Report report(String name) {
    BulkheadProperties settings = settings(name);
    return new Report(
        settings.models(), settings.mode(), PlainData.fieldsOf(bulkheads.get(name).stats()));
  }
}
