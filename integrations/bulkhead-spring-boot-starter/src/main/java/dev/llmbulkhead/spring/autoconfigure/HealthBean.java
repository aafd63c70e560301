package dev.llmbulkhead.spring.autoconfigure;

import dev.llmbulkhead.spring.Bulkheads;
import dev.llmbulkhead.spring.actuator.BulkheadsHealth;
import dev.llmbulkhead.spring.config.StarterProperties;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;

/** Adds the health indicator, whose type depends on the version of Boot. */
final class HealthBean implements ImportBeanDefinitionRegistrar {
  private final Environment environment;
  private final BeanFactory beans;

  HealthBean(Environment environment, BeanFactory beans) {
    this.environment = environment;
    this.beans = beans;
  }

  @Override
  public void registerBeanDefinitions(
      AnnotationMetadata importer, BeanDefinitionRegistry registry) {
    String name = "llmBulkheadsHealthIndicator";
    if (isEnabled("llmbulkheads", isEnabled("defaults", true))
        && !registry.containsBeanDefinition(name)) {
      BulkheadsHealth.indicatorType()
          .ifPresent(type -> registry.registerBeanDefinition(name, definition(type)));
    }
  }

  private boolean isEnabled(String indicator, boolean byDefault) {
    return environment.getProperty(
        "management.health." + indicator + ".enabled", Boolean.class, byDefault);
  }

  private <T> RootBeanDefinition definition(Class<T> type) {
    String degraded = StarterProperties.of(environment).degradedStatus();
    return new RootBeanDefinition(
        type, () -> new BulkheadsHealth(beans.getBean(Bulkheads.class), degraded).as(type));
  }
}
