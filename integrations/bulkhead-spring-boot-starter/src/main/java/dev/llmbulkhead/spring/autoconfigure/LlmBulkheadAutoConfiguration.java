package dev.llmbulkhead.spring.autoconfigure;

import static dev.llmbulkhead.spring.config.StarterProperties.PREFIX;

import dev.llmbulkhead.micrometer.BulkheadMetrics;
import dev.llmbulkhead.micrometer.BulkheadObservations;
import dev.llmbulkhead.spring.BulkheadAdvisor;
import dev.llmbulkhead.spring.Bulkheads;
import dev.llmbulkhead.spring.actuator.BulkheadsEndpoint;
import dev.llmbulkhead.spring.actuator.KnownArguments;
import dev.llmbulkhead.spring.actuator.UnreadableBodies;
import dev.llmbulkhead.spring.ai.Callers;
import dev.llmbulkhead.spring.config.ConfiguredBulkheads;
import dev.llmbulkhead.spring.config.StarterProperties;
import dev.llmbulkhead.spring.web.ReactiveRefusals;
import dev.llmbulkhead.spring.web.ServletRefusals;
import dev.llmbulkhead.spring.web.UnknownClasses;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.observation.ObservationRegistry;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.client.ChatClientBuilderCustomizer;
import org.springframework.ai.chat.client.ChatClientCustomizer;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.Environment;

/** The bulkheads, and each part around them whose library the application has. */
@AutoConfiguration
// Anything but "false" is on, so that a misspelt value is refused instead of turning all off.
@ConditionalOnProperty(name = PREFIX + ".enabled", matchIfMissing = true)
@Import({BulkheadBeans.class, HealthBean.class})
public final class LlmBulkheadAutoConfiguration {
  LlmBulkheadAutoConfiguration() {}

  @Bean(BulkheadBeans.ALL)
  ConfiguredBulkheads llmBulkheads(Environment environment, BeanFactory beans) {
    return new ConfiguredBulkheads(environment, beans);
  }

  @Bean
  static ModelProtector llmBulkheadModelProtector(ObjectProvider<Bulkheads> bulkheads) {
    return new ModelProtector(bulkheads::getObject);
  }

  @Bean
  Shutdown llmBulkheadShutdown(Bulkheads bulkheads, ConfigurableApplicationContext context) {
    return new Shutdown(bulkheads.all().values(), context::isClosed);
  }

  @Bean
  StoreShutdown llmBulkheadStoreShutdown(
      ConfiguredBulkheads bulkheads, ConfigurableApplicationContext context) {
    return new StoreShutdown(bulkheads::leaveStores, context::isClosed);
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ChatClient.class)
  @Import(FrontModelBean.class)
  static class ForChatClients {
    @Bean
    @ConditionalOnMissingBean
    BulkheadAdvisor llmBulkheadAdvisor(BeanFactory beans) {
      return new BulkheadAdvisor(Callers.resolverIn(beans));
    }

    @Bean
    static ToolCallers llmBulkheadToolCallers() {
      return new ToolCallers();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ChatClientBuilderCustomizer.class)
  static class ForSpringAi2 {
    @Bean
    ChatClientBuilderCustomizer llmBulkheadChatClientCustomizer(BulkheadAdvisor advisor) {
      return builder -> builder.defaultAdvisors(advisor);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ChatClient.class)
  @ConditionalOnMissingClass("org.springframework.ai.chat.client.ChatClientBuilderCustomizer")
  static class ForSpringAi1 {
    @Bean
    @SuppressWarnings("removal")
    ChatClientCustomizer llmBulkheadChatClientCustomizer(BulkheadAdvisor advisor) {
      return builder -> builder.defaultAdvisors(advisor);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(MeterBinder.class)
  static class ForMicrometer {
    @Bean
    MeterBinder llmBulkheadMeters(Bulkheads bulkheads) {
      return registry ->
          bulkheads.all().values().forEach(each -> BulkheadMetrics.of(each).bindTo(registry));
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass({ObservationRegistry.class, BulkheadObservations.class})
  static class ForObservations {
    @Bean
    Tracing llmBulkheadTracing(ObjectProvider<ObservationRegistry> registries) {
      return new Tracing(registries);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
  static class ForActuator {
    @Bean
    @ConditionalOnAvailableEndpoint
    BulkheadsEndpoint llmBulkheadsEndpoint(Bulkheads bulkheads, Environment environment) {
      return new BulkheadsEndpoint(bulkheads, StarterProperties.of(environment));
    }

    @Bean
    KnownArguments llmBulkheadKnownArguments() {
      return new KnownArguments();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
  @ConditionalOnWebApplication
  @Import(UnreadableBodies.class)
  static class ForActuatorOnTheWeb {}

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
  @ConditionalOnBooleanProperty(name = PREFIX + ".problem-details", matchIfMissing = true)
  @Import({ServletRefusals.class, UnknownClasses.Servlet.class})
  static class ForServlets {}

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
  @ConditionalOnBooleanProperty(name = PREFIX + ".problem-details", matchIfMissing = true)
  @Import({ReactiveRefusals.class, UnknownClasses.Reactive.class})
  static class ForWebFlux {}
}
