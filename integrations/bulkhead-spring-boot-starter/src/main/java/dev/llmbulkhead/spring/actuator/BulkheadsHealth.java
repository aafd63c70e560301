package dev.llmbulkhead.spring.actuator;

import static java.lang.invoke.MethodType.methodType;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.spring.Bulkheads;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.springframework.util.ClassUtils;

/**
 * The bulkheads' health. By default it is up whatever its details say: overload and a provider's
 * outage hit all replicas at once, and restarting or unlisting them would only make that worse. It
 * asks no store, and names no tenant.
 */
public final class BulkheadsHealth {
  /** Where Boot 4 and Boot 3 keep types of the same names and methods. */
  private static final List<String> PACKAGES =
      List.of(
          "org.springframework.boot.health.contributor", "org.springframework.boot.actuate.health");

  private final Bulkheads bulkheads;
  private final String degradedStatus;

  /** Makes one that has {@code degradedStatus} while any bulkhead has a problem. */
  public BulkheadsHealth(Bulkheads bulkheads, String degradedStatus) {
    this.bulkheads = bulkheads;
    this.degradedStatus = degradedStatus;
  }

  /** Returns Boot's {@code HealthIndicator}, if the application has it. */
  public static Optional<Class<?>> indicatorType() {
    ClassLoader loader = BulkheadsHealth.class.getClassLoader();
    Stream<String> names = PACKAGES.stream().map(name -> name + ".HealthIndicator");
    return names
        .filter(name -> ClassUtils.isPresent(name, loader))
        .findFirst()
        .map(name -> ClassUtils.resolveClassName(name, loader));
  }

  /** Returns this as the {@link #indicatorType}. */
  public <T> T as(Class<T> indicator) {
    try {
      MethodHandle check =
          MethodHandles.lookup().bind(this, "check", methodType(Object.class, Class.class));
      return MethodHandleProxies.asInterfaceInstance(
          indicator, check.bindTo(indicator.getMethod("health").getReturnType()));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(indicator + " is not a health indicator of Boot 3 or 4", e);
    }
  }

  /** Returns Boot's {@code Health}, which is {@code type}. */
  Object check(Class<?> type) throws ReflectiveOperationException {
    Map<String, Object> details = new LinkedHashMap<>();
    String status = "UP";
    for (Map.Entry<String, LlmBulkhead> each : bulkheads.all().entrySet()) {
      BulkheadStats stats = each.getValue().stats();
      List<String> problems = problemsOf(stats);
      status = problems.isEmpty() ? status : degradedStatus;
      details.put(
          each.getKey(),
          Map.of(
              "mode", each.getValue().mode().name(),
              "running", stats.inFlight(),
              "waiting", stats.pending(),
              "problems", problems));
    }
    Object builder = type.getMethod("status", String.class).invoke(null, status);
    builder.getClass().getMethod("withDetails", Map.class).invoke(builder, details);
    return builder.getClass().getMethod("build").invoke(builder);
  }

  private static List<String> problemsOf(BulkheadStats stats) {
    var problems = new ArrayList<String>();
    if (stats.closed()) {
      problems.add("It is closed");
    }
    if (stats.pending() > 0 && stats.pending() >= stats.limits().maxQueue()) {
      problems.add("The queue is full");
    }
    if (stats.deployments().isEmpty()
        && stats.quota().filter(BulkheadsHealth::isPaused).isPresent()) {
      problems.add("The provider has asked for a pause");
    }
    stats
        .deployments()
        .forEach(
            (name, deployment) -> {
              if (deployment.out()) {
                problems.add("Deployment " + name + " is out after failures");
              } else if (isPaused(deployment.quota())) {
                problems.add("Deployment " + name + " has asked for a pause");
              }
            });
    if (stats.shared().filter(shared -> shared.state() != SharedState.CONNECTED).isPresent()) {
      problems.add("The store of the shared limits is not connected");
    }
    return problems;
  }

  private static boolean isPaused(QuotaStats quota) {
    return quota.pause().isPositive();
  }
}
