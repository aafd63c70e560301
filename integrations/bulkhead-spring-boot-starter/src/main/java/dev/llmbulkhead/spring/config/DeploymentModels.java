package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.StarterProperties.PREFIX;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNullElse;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.spring.Bulkheads;
import dev.llmbulkhead.spring.ai.RoutedChatModel;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.env.Environment;

/** Finds the chat model bean for each deployment of the bulkheads that span providers. */
public final class DeploymentModels {
  private DeploymentModels() {}

  /**
   * Returns one model in front of them all.
   *
   * @throws IllegalArgumentException naming a deployment whose provider has no model
   */
  public static ChatModel inFront(
      Bulkheads bulkheads, Environment environment, ConfigurableListableBeanFactory beans) {
    Map<LlmBulkhead, Map<String, ChatModel>> byBulkhead = new LinkedHashMap<>();
    StarterProperties.of(environment)
        .bulkheads()
        .forEach(
            (name, settings) -> {
              if (settings.spansProviders()) {
                byBulkhead.put(bulkheads.get(name), modelsOf(name, settings, beans));
              }
            });
    return new RoutedChatModel(bulkheads.routes(), byBulkhead);
  }

  /** The most preferred comes first. */
  private static Map<String, ChatModel> modelsOf(
      String bulkhead, BulkheadProperties settings, ConfigurableListableBeanFactory beans) {
    Map<String, ChatModel> models = new LinkedHashMap<>();
    settings.deployments().entrySet().stream()
        .sorted(comparingInt(each -> requireNonNullElse(each.getValue().tier(), 0)))
        .forEachOrdered(
            each ->
                models.put(
                    each.getKey(),
                    Settings.under(
                        PREFIX + ".bulkheads." + bulkhead + ".deployments." + each.getKey(),
                        () -> beanFor(Objects.requireNonNull(each.getValue().provider()), beans))));
    return models;
  }

  /** Any bean of the right class will do, as a deployment brings its own address and key. */
  private static ChatModel beanFor(
      DeploymentProperties.Provider provider, ConfigurableListableBeanFactory beans) {
    for (String name : beans.getBeanNamesForType(ChatModel.class)) {
      // One that is being made is the front itself, or a model of the application's that wraps it.
      if (!beans.isCurrentlyInCreation(name)) {
        ChatModel model = beans.getBean(name, ChatModel.class);
        if (AopUtils.getTargetClass(model).getSimpleName().equals(provider.chatModel)) {
          return model;
        }
      }
    }
    throw new IllegalArgumentException(
        ("provider is %s, but there is no %s bean. Add its Spring AI starter, and leave"
                + " spring.ai.model.chat unset")
            .formatted(provider, provider.chatModel));
  }
}
