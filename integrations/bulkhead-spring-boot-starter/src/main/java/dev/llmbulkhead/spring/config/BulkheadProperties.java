package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.Settings.ifSet;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Allowances;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationPropertiesSource;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.StringUtils;

/**
 * One bulkhead.
 *
 * @param requireTenant Whether a call that has no tenant is refused.
 * @param models The models that it covers, in which * stands for any text. By default, all that no
 *     other bulkhead covers.
 * @param maxConcurrent How many calls may run at once. Required.
 * @param adaptiveConcurrency Whether each upstream finds its own limit, up to max-concurrent.
 * @param tokenBudget The most tokens that running calls may hold at once.
 * @param highPriorityReserve The part of the budget that only high-priority calls may use.
 * @param outputCap The output reserved for a request that sets no maximum. By default, 2,048.
 * @param maxQueue How many calls may wait for a slot, first in, first out.
 * @param fairQueue How many calls may wait for any limit, with tokens shared between tenants.
 * @param queueTimeout The longest wait in the queue.
 * @param classes The admission classes, by name.
 * @param defaultClass The class of calls that name none. Required if there are several.
 * @param quota The provider's rates.
 * @param deployments The keys, regions or providers that serve its calls, by name.
 * @param tenantQuota Each tenant's requests and tokens, such as "1M tokens per day".
 * @param tenantSpend Each tenant's money, such as "25 per month in Europe/Paris".
 * @param tenants The tenants that have limits of their own.
 * @param spend The money of all calls together.
 * @param usageName Bulkheads with the same one draw on the same quotas and total spend. By default,
 *     the bulkhead's name.
 * @param deduplicate Whether identical blocking calls of one tenant share a reply.
 * @param mode Whether refusals take effect, or are only counted.
 * @param shared Whether all replicas share these limits, through the application's Redis.
 * @param initialRevision The revision of these limits.
 */
@ConfigurationPropertiesSource
public record BulkheadProperties(
    @DefaultValue("*") List<String> models,
    @Nullable Integer maxConcurrent,
    @Nullable Long tokenBudget,
    @Nullable Long highPriorityReserve,
    @Nullable Long outputCap,
    @Nullable Integer maxQueue,
    @Nullable Integer fairQueue,
    @Nullable Duration queueTimeout,
    @DefaultValue Map<String, ClassProperties> classes,
    @Nullable String defaultClass,
    @NestedConfigurationProperty @Nullable QuotaProperties quota,
    @DefaultValue Map<String, DeploymentProperties> deployments,
    @Nullable List<String> tenantQuota,
    @Nullable List<String> tenantSpend,
    @DefaultValue List<TenantProperties> tenants,
    @Nullable List<String> spend,
    @Nullable String usageName,
    @DefaultValue("false") Boolean deduplicate,
    @DefaultValue("false") Boolean requireTenant,
    @DefaultValue("false") Boolean adaptiveConcurrency,
    @DefaultValue("enforce") Mode mode,
    @DefaultValue("false") Boolean shared,
    @DefaultValue("0") Long initialRevision) {

  /** Takes an empty section as not set, and finds the default class however it is spelt. */
  public BulkheadProperties {
    defaultClass =
        StringUtils.hasText(defaultClass)
            ? Names.match(defaultClass, classes.keySet()).orElse(defaultClass)
            : null;
    quota = QuotaProperties.NONE.equals(quota) ? null : quota;
  }

  /**
   * Returns the model of a request that names none. The bulkhead's name is the last resort.
   *
   * @param defaults those of Spring AI's configured models that this bulkhead covers
   */
  private String usualModel(String name, List<String> defaults) {
    return Stream.of(
            models.stream().filter(pattern -> !pattern.contains("*")),
            byPreference().limit(1).flatMap(first -> Stream.ofNullable(first.model())),
            defaults.stream(),
            models.stream().map(pattern -> pattern.replace("*", "")))
        .flatMap(Function.identity())
        .filter(StringUtils::hasText)
        .findFirst()
        .orElse(name);
  }

  private Stream<DeploymentProperties> byPreference() {
    return deployments.values().stream()
        .sorted(Comparator.comparingInt(each -> Objects.requireNonNullElse(each.tier(), 0)));
  }

  /** Returns the classes of the chat models that stand behind the most preferred one. */
  Stream<String> fallbackModels() {
    return byPreference()
        .flatMap(each -> Stream.ofNullable(each.provider()))
        .map(provider -> provider.chatModel)
        .distinct()
        .skip(1);
  }

  BulkheadBuilder toBuilder(String name, List<String> defaultModels) {
    if (maxConcurrent == null) {
      throw new IllegalArgumentException("maxConcurrent is not set, but must be");
    }
    BulkheadBuilder builder =
        LlmBulkhead.builder(usualModel(name, defaultModels), maxConcurrent)
            .name(name)
            .mode(mode)
            .initialRevision(initialRevision);
    ifSet(tokenBudget, builder::tokenBudget);
    ifSet(highPriorityReserve, builder::highPriorityReserve);
    ifSet(outputCap, builder::outputCap);
    ifSet(
        quota,
        rates ->
            builder.quota(
                Settings.under("quota", () -> rates.toQuota(QuotaProperties.Rule.SETTLED))));
    if (adaptiveConcurrency) {
      builder.adaptiveConcurrency();
    }
    if (requireTenant) {
      builder.requireTenant();
    }
    addQueue(builder);
    deployments.forEach(
        (key, each) ->
            builder.deployment(key, Settings.under("deployments." + key, each::toDeployment)));
    addClasses(builder);
    addAllowances(builder);
    return deduplicate ? builder.deduplicate() : builder;
  }

  /** Says whether its deployments need more than one kind of chat model. */
  public boolean spansProviders() {
    return deployments.values().stream()
            .map(DeploymentProperties::provider)
            .filter(Objects::nonNull)
            .map(provider -> provider.chatModel)
            .distinct()
            .count()
        > 1;
  }

  Map<String, DeploymentTarget> targets() {
    var targets = new HashMap<String, DeploymentTarget>();
    deployments.forEach(
        (name, each) ->
            targets.put(name, Settings.under("deployments." + name, () -> targetOf(each))));
    return Map.copyOf(targets);
  }

  private DeploymentTarget targetOf(DeploymentProperties deployment) {
    if (deployment.provider() == null && spansProviders()) {
      throw new IllegalArgumentException(
          "provider is not set, but must be where deployments have different ones");
    }
    return deployment.toTarget();
  }

  /** A customizer may add the queue, so this looks at what was built. */
  void checkTimeoutHasUse(LlmBulkhead built) {
    boolean hasQueue = maxQueue != null || fairQueue != null || built.limits().maxQueue() > 0;
    if (queueTimeout != null && !hasQueue && !built.deduplicates()) {
      built.close();
      throw new IllegalArgumentException(
          "queueTimeout is set, but no call waits without a queue: set maxQueue or fairQueue");
    }
  }

  private void addQueue(BulkheadBuilder builder) {
    if (fairQueue != null && maxQueue != null) {
      throw new IllegalArgumentException(
          "fairQueue and maxQueue are both set, but only one may be");
    }
    if (fairQueue != null && fairQueue < 0) {
      throw new IllegalArgumentException("fairQueue is " + fairQueue + ", but must be at least 0");
    }
    ifSet(maxQueue, builder::maxQueue);
    ifSet(fairQueue, builder::fairQueue);
    ifSet(queueTimeout, builder::queueTimeout);
  }

  private void addAllowances(BulkheadBuilder builder) {
    var byTenant = new HashMap<String, List<Allowance>>();
    Settings.forEach("tenants", tenants, tenant -> tenant.addTo(byTenant));
    builder.allowances(
        new AllowancesChange(tenantQuota, tenantSpend, null, spend)
            .applyTo(new Allowances(List.of(), byTenant, List.of())));
    ifSet(usageName, builder::usageName);
  }

  private void addClasses(BulkheadBuilder builder) {
    // The builder would take the first, but which that is depends on where each was written.
    if (defaultClass == null && classes.size() > 1) {
      throw new IllegalArgumentException(
          "defaultClass is not set, but must be one of " + classes.keySet());
    }
    classes.forEach(
        (name, limits) ->
            builder.admissionClass(
                name, Settings.under("classes." + name, () -> limits.applyTo(ClassLimits.none()))));
    ifSet(defaultClass, builder::defaultClass);
  }
}
