package dev.llmbulkhead.spring.ai;

import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.core.env.Environment;

/**
 * What a Spring AI model asks for unless a call says otherwise.
 *
 * @param deployment on Azure, the name that requests carry in place of the model's
 */
public record DefaultTarget(@Nullable String model, @Nullable String deployment, boolean isChat) {
  private static final Pattern IN_URL = Pattern.compile("/openai/deployments/([^/?]+)");

  /** Reads a model's options, whose accessors differ between vendors and versions. */
  public static DefaultTarget of(Object model, Environment environment) {
    BeanWrapper bean = PropertyAccessorFactory.forBeanPropertyAccess(model);
    String options = bean.isReadableProperty("options") ? "options" : "defaultOptions";
    boolean isChat = model instanceof ChatModel;
    String deployment = text(bean, options + ".deploymentName");
    if (deployment == null && model.getClass().getSimpleName().startsWith("OpenAi")) {
      deployment = deploymentInUrl(text(bean, options + ".baseUrl"), isChat, environment);
    }
    return new DefaultTarget(text(bean, options + ".model"), deployment, isChat);
  }

  /** A model that Spring AI has configured does not show its URL, so the properties are read. */
  private static @Nullable String deploymentInUrl(
      @Nullable String ownUrl, boolean isChat, Environment environment) {
    Stream<String> keys =
        isChat
            ? Stream.of("chat.completions-path", "chat.base-url", "base-url")
            : Stream.of("embedding.embeddings-path", "embedding.base-url", "base-url");
    return (ownUrl != null
            ? Stream.of(ownUrl)
            : keys.map(key -> environment.getProperty("spring.ai.openai." + key)))
        .filter(Objects::nonNull)
        .map(IN_URL::matcher)
        .filter(Matcher::find)
        .map(found -> found.group(1))
        .findFirst()
        .orElse(null);
  }

  private static @Nullable String text(BeanWrapper bean, String path) {
    Object value = bean.isReadableProperty(path) ? bean.getPropertyValue(path) : null;
    return value instanceof String text && !text.isBlank() ? text : null;
  }
}
