package dev.llmbulkhead.spring.config;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

/** Reads the models that Spring AI's properties name, since its beans are made after ours. */
final class DefaultModels {
  private static final String KEY = ".+\\.(chat|embedding)\\.(options\\.)?model";

  private DefaultModels() {}

  /** Returns chat models first, and among those the chosen provider's. */
  static List<String> in(Environment environment) {
    Map<String, String> all =
        Binder.get(environment)
            .bind("spring.ai", Bindable.mapOf(String.class, String.class))
            .orElse(Map.of());
    String chosen = Key.lettersOf(all.getOrDefault("model.chat", ""));
    return all.entrySet().stream()
        .filter(each -> each.getKey().matches(KEY) && StringUtils.hasText(each.getValue()))
        .sorted(
            Map.Entry.comparingByKey(
                Comparator.comparing((String key) -> !key.contains(".chat."))
                    .thenComparing(key -> !Key.lettersOf(key).startsWith(chosen))
                    .thenComparing(Comparator.naturalOrder())))
        .map(Map.Entry::getValue)
        .toList();
  }
}
