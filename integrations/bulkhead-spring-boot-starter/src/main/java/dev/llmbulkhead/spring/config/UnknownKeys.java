package dev.llmbulkhead.spring.config;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;

/**
 * Refuses unknown keys. Boot's own strict binding would overlook those among environment variables
 * and system properties, and would refuse a known key that has no value.
 */
final class UnknownKeys extends NoUnboundElementsBindHandler {
  UnknownKeys() {
    super(BindHandler.DEFAULT);
  }

  @Override
  public void onFinish(
      ConfigurationPropertyName name,
      Bindable<?> target,
      BindContext context,
      @Nullable Object result)
      throws Exception {
    if (result == null) {
      onSuccess(name, target, context, "");
    }
    super.onFinish(name, target, context, result);
  }
}
