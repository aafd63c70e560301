package dev.llmbulkhead.spring.autoconfigure;

import dev.llmbulkhead.spring.ai.ToolsAsCaller;
import org.springframework.ai.model.tool.DefaultToolCallingManager;
import org.springframework.beans.factory.config.BeanPostProcessor;

/**
 * Wraps the manager that Spring AI configures. One of the application's own may be injected by its
 * class, so that stays as it is.
 */
final class ToolCallers implements BeanPostProcessor {
  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    return bean instanceof DefaultToolCallingManager manager && name.equals("toolCallingManager")
        ? new ToolsAsCaller(manager)
        : bean;
  }
}
