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
import org.springframework.util.MimeType;

/** Shows limits, statistics and usage, and makes changes where its access is unrestricted. */
// Boot 3.5 takes an argument as optional only by Spring's own annotation.
@SuppressWarnings("deprecation")
@Endpoint(id = BulkheadsEndpoint.ID, defaultAccess = Access.READ_ONLY)
public final class BulkheadsEndpoint {
  static final String ID = "llmbulkheads";
  private static final MimeType PLAIN_TEXT = MimeType.valueOf("text/plain;charset=UTF-8");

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
   * Changes the mode and the limits that are given, all or none, and shows the result. Actuator
   * takes only flat arguments, so one call can change one class, named by {@code admissionClass}.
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
      @Nullable String draining,
      @Nullable String tier,
      @Nullable String spillAfter,
      @Nullable String contextLimit,
      @Nullable String mode) {
    return answer(
        () -> {
          var rates =
              new QuotaProperties(
                  null,
                  count("requestsPerMinute", requestsPerMinute),
                  count("tokensPerMinute", tokensPerMinute),
                  count("inputTokensPerMinute", inputTokensPerMinute),
                  count("outputTokensPerMinute", outputTokensPerMinute),
                  count("requestsPerDay", requestsPerDay),
                  count("tokensPerDay", tokensPerDay),
                  null);
          var given =
              new AllowancesChange(limits(tenantQuota), limits(tenantSpend), null, limits(spend));
          AllowancesChange ofClass = admissionClass == null ? AllowancesChange.NONE : given;
          var classLimits =
              new ClassProperties(
                  smallCount("slotFloor", slotFloor),
                  smallCount("slotCeiling", slotCeiling),
                  count("tokenFloor", tokenFloor),
                  count("tokenCeiling", tokenCeiling),
                  smallCount("weight", weight),
                  smallCount("tenantSlots", tenantSlots),
                  count("tenantTokens", tenantTokens),
                  ofClass.tenantQuota(),
                  ofClass.tenantSpend(),
                  limits(quota),
                  ofClass.spend());
          new LimitsChange(
                  smallCount("maxConcurrent", maxConcurrent),
                  smallCount("maxQueue", maxQueue),
                  count("tokenBudget", tokenBudget),
                  count("highPriorityReserve", highPriorityReserve),
                  rates,
                  admissionClass == null ? given : AllowancesChange.NONE,
                  admissionClass,
                  classLimits,
                  deployment,
                  new DeploymentChange(
                      Arguments.flag("draining", draining),
                      smallCount("tier", tier),
                      Arguments.time("spillAfter", spillAfter),
                      Arguments.countOrNone("contextLimit", contextLimit)),
                  Arguments.mode(mode))
              .applyTo(bulkheads.get(name));
          return report(name);
        });
  }

  /**
   * Shows an account's {@code balances} or the {@code largest} tenants, or for {@code explain} the
   * present state in words.
   */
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
            case "explain" -> new WebEndpointResponse<>(bulkheads.get(name).explain(), PLAIN_TEXT);
            default -> throw unknownPath("balances, largest or explain");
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
    return new UsageRequest(
        bulkheads.get(name),
        tenant,
        admissionClass,
        Objects.equals(Arguments.flag("total", total), true));
  }

  private static IllegalArgumentException unknownPath(String parts) {
    return new IllegalArgumentException("The path must end in " + parts);
  }

  /** A failure is a reply of its own, since Boot by default hides an exception's message. */
  private static Object answer(Supplier<Object> operation) {
    try {
      return operation.get();
    } catch (IllegalArgumentException e) {
      return badRequest(String.valueOf(e.getMessage()));
    } catch (IllegalStateException e) {
      return new WebEndpointResponse<>(
          new Failure(String.valueOf(e.getMessage())),
          WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE);
    }
  }

  static WebEndpointResponse<Failure> badRequest(String reason) {
    return new WebEndpointResponse<>(new Failure(reason), WebEndpointResponse.STATUS_BAD_REQUEST);
  }

  private Report report(String name) {
    LlmBulkhead bulkhead = bulkheads.get(name);
    return new Report(
        Objects.requireNonNull(properties.get(name)).models(),
        bulkhead.mode(),
        PlainData.fieldsOf(bulkhead.stats()));
  }
}
