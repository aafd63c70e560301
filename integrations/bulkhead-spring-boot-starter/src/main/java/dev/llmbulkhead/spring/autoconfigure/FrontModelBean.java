package dev.llmbulkhead.spring.autoconfigure;

import dev.llmbulkhead.spring.Bulkheads;
import dev.llmbulkhead.spring.config.BulkheadProperties;
import dev.llmbulkhead.spring.config.DeploymentModels;
import dev.llmbulkhead.spring.config.StarterProperties;
import java.util.stream.Stream;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;

/**
 * Adds one chat model in front of several, if a bulkhead's deployments span providers. It is the
 * primary one, unless the application has its own.
 */
final class FrontModelBean implements ImportBeanDefinitionRegistrar {
  private final Environment environment;
  private final ConfigurableListableBeanFactory beans;

  FrontModelBean(Environment environment, BeanFactory beans) {
    this.environment = environment;
    this.beans = (ConfigurableListableBeanFactory) beans;
  }

  @Override
  public void registerBeanDefinitions(
      AnnotationMetadata importer, BeanDefinitionRegistry registry) {
    if (StarterProperties.of(environment).bulkheads().values().stream()
        .noneMatch(BulkheadProperties::spansProviders)) {
      return;
    }
    var bean =
        new RootBeanDefinition(
            ChatModel.class,
            () -> DeploymentModels.inFront(beans.getBean(Bulkheads.class), environment, beans));
    bean.setPrimary(
        Stream.of(beans.getBeanNamesForType(ChatModel.class, true, false))
            .filter(registry::containsBeanDefinition)
            .noneMatch(name -> registry.getBeanDefinition(name).isPrimary()));
    registry.registerBeanDefinition("llmBulkheadChatModel", bean);
  }
}
