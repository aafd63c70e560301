package dev.llmbulkhead.spring.autoconfigure;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.micrometer.BulkheadObservations;
import dev.llmbulkhead.monitor.WaitTracer;
import dev.llmbulkhead.spring.BulkheadCustomizer;
import dev.llmbulkhead.spring.ai.ModelSpans;
import io.micrometer.observation.ObservationRegistry;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.Ordered;
import org.springframework.util.ClassUtils;

/**
 * Shows every bulkhead's waits in the application's observation registry. That is looked up last,
 * since it needs the meter registry, which needs the bulkheads.
 */
final class Tracing implements BulkheadCustomizer, SmartInitializingSingleton, Ordered {
  private final ObjectProvider<ObservationRegistry> registries;
  private volatile WaitTracer tracer = BulkheadObservations.of(ObservationRegistry.NOOP);

  Tracing(ObjectProvider<ObservationRegistry> registries) {
    this.registries = registries;
  }

  /** It goes first, so that an application's own tracer replaces it. */
  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  @Override
  public void customize(String name, BulkheadBuilder builder) {
    builder.tracer(bulkhead -> tracer.begin(bulkhead));
  }

  @Override
  public void afterSingletonsInstantiated() {
    registries.ifUnique(
        registry -> {
          tracer = BulkheadObservations.of(registry);
          if (ClassUtils.isPresent(
              "org.springframework.ai.chat.model.ChatModel", getClass().getClassLoader())) {
            ModelSpans.watch(registry);
          }
        });
  }
}
