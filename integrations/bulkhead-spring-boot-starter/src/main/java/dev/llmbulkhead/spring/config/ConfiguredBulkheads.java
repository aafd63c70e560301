package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.StarterProperties.PREFIX;
import static java.lang.System.Logger.Level.WARNING;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.spring.BulkheadCustomizer;
import dev.llmbulkhead.spring.Bulkheads;
import dev.llmbulkhead.spring.ai.Callers;
import dev.llmbulkhead.spring.ai.DefaultTarget;
import dev.llmbulkhead.spring.ai.ModelClients;
import dev.llmbulkhead.spring.ai.TraceParents;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** The bulkheads that the properties describe. */
public final class ConfiguredBulkheads implements Bulkheads, AutoCloseable {
  private static final System.Logger LOG = System.getLogger(ConfiguredBulkheads.class.getName());

  private final Map<String, LlmBulkhead> byName = new LinkedHashMap<>();
  private final Map<LlmBulkhead, Map<String, DeploymentTarget>> targets = new HashMap<>();
  private final ModelRoutes models = new ModelRoutes();
  private final Set<String> fallbackModels = new HashSet<>();
  private final HttpBulkhead routes;
  private final Environment environment;
  private final Stores stores;

  /**
   * Builds every bulkhead.
   *
   * @param beans has the customizers, and perhaps a store, prices, Redis or a database
   * @throws IllegalArgumentException naming a property that is wrong
   */
  public ConfiguredBulkheads(Environment environment, BeanFactory beans) {
    this.environment = environment;
    StarterProperties properties = StarterProperties.of(environment);
    if (properties.bulkheads().isEmpty()) {
      LOG.log(WARNING, "Nothing is set under {0}.bulkheads, so no call is limited", PREFIX);
    }
    HttpBulkhead byModel =
        withCallers(withTargets(HttpBulkhead.byModel(this::covering), properties), beans)
            .withAttachment(TraceParents::onThisThread);
    routes = Settings.under(PREFIX + ".clients", () -> properties.clients().applyTo(byModel));
    stores = new Stores(properties, beans);
    try {
      properties
          .bulkheads()
          .forEach(
              (name, settings) ->
                  Settings.under(PREFIX + ".bulkheads." + name, () -> cover(name, settings)));
      properties
          .bulkheads()
          .forEach(
              (name, settings) ->
                  byName.put(
                      name,
                      Settings.under(
                          PREFIX + ".bulkheads." + name, () -> build(name, settings, beans))));
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /** Adapters do more work for a client with targets, so there are none without deployments. */
  private HttpBulkhead withTargets(HttpBulkhead routes, StarterProperties properties) {
    return properties.bulkheads().values().stream().allMatch(each -> each.deployments().isEmpty())
        ? routes
        : routes.withTargets(bulkhead -> targets.getOrDefault(bulkhead, Map.of()));
  }

  private static HttpBulkhead withCallers(HttpBulkhead routes, BeanFactory beans) {
    return isPresent("org.springframework.ai.chat.client.ChatClient")
        ? routes.withFallbackCaller(new Callers(Callers.resolverIn(beans))::outsideChatClient)
        : routes;
  }

  private static boolean isPresent(String className) {
    return ClassUtils.isPresent(className, ConfiguredBulkheads.class.getClassLoader());
  }

  private BulkheadProperties cover(String name, BulkheadProperties settings) {
    models.add(name, settings.models());
    settings.fallbackModels().forEach(fallbackModels::add);
    return settings;
  }

  private LlmBulkhead build(String name, BulkheadProperties settings, BeanFactory beans) {
    BulkheadBuilder builder =
        settings.toBuilder(name, models.coveredBy(name, DefaultModels.in(environment)));
    Map<String, DeploymentTarget> ownTargets = settings.targets();
    stores.addTo(builder, settings.shared());
    beans
        .getBeanProvider(BulkheadCustomizer.class)
        .orderedStream()
        .forEach(customizer -> customizer.customize(name, builder));
    LlmBulkhead bulkhead = builder.build();
    settings.checkTimeoutHasUse(bulkhead);
    targets.put(bulkhead, ownTargets);
    return bulkhead;
  }

  private @Nullable LlmBulkhead covering(String model) {
    String name = models.bulkheadFor(model);
    return name == null ? null : byName.get(name);
  }

  @Override
  public Map<String, LlmBulkhead> all() {
    return Collections.unmodifiableMap(byName);
  }

  @Override
  public LlmBulkhead get(String name) {
    LlmBulkhead bulkhead = byName.get(name);
    if (bulkhead == null) {
      throw new IllegalArgumentException(
          "name is '" + name + "', but must be one of " + byName.keySet());
    }
    return bulkhead;
  }

  @Override
  public HttpBulkhead routes() {
    return routes;
  }

  @Override
  public <M> M protect(M model) {
    var clients = new ModelClients(model);
    if (clients.isEmpty()) {
      throw unsupported(model);
    }
    clients.protect(routes);
    models.expect(
        DefaultTarget.of(model, environment),
        fallbackModels.contains(model.getClass().getSimpleName()));
    return model;
  }

  /** Does what must come after the last call, and before the connections to stores are closed. */
  public void leaveStores() {
    close();
    stores.awaitDisconnected();
  }

  /** Closes the usage store that the properties chose, which writes its last charges. */
  @Override
  public void close() {
    stores.close();
  }

  private static IllegalArgumentException unsupported(Object model) {
    return new IllegalArgumentException(
        "model is a "
            + model.getClass().getName()
            + ", but must be a chat or embedding model of Spring AI whose client has an adapter");
  }
}
