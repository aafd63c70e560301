package dev.llmbulkhead.spring.autoconfigure;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.spring.config.StarterProperties;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.support.AutowireCandidateQualifier;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;

/** Makes the bulkhead {@code chat} a bean {@code chatBulkhead} with the qualifier {@code chat}. */
final class BulkheadBeans implements ImportBeanDefinitionRegistrar {
  static final String ALL = "llmBulkheads";

  private final Environment environment;

  BulkheadBeans(Environment environment) {
    this.environment = environment;
  }

  @Override
  public void registerBeanDefinitions(AnnotationMetadata importer, BeanDefinitionRegistry beans) {
    for (String name : StarterProperties.of(environment).bulkheads().keySet()) {
      var bean = new RootBeanDefinition();
      bean.setTargetType(LlmBulkhead.class);
      bean.setFactoryBeanName(ALL);
      bean.setFactoryMethodName("get");
      bean.getConstructorArgumentValues().addIndexedArgumentValue(0, name);
      bean.addQualifier(new AutowireCandidateQualifier(Qualifier.class, name));
      beans.registerBeanDefinition(name + "Bulkhead", bean);
    }
  }
}
