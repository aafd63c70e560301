package dev.llmbulkhead.spring.autoconfigure;

import dev.llmbulkhead.spring.Bulkheads;
import dev.llmbulkhead.spring.ai.Vendor;
import java.util.function.Supplier;
import org.springframework.beans.factory.config.BeanPostProcessor;

/** Protects every model that is a bean, before anything can put a proxy around it. */
final class ModelProtector implements BeanPostProcessor {
  /** It is asked late, so that the bulkheads' own dependencies are post-processed as usual. */
  private final Supplier<Bulkheads> bulkheads;

  ModelProtector(Supplier<Bulkheads> bulkheads) {
    this.bulkheads = bulkheads;
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    return Vendor.of(bean).isPresent() ? bulkheads.get().protect(bean) : bean;
  }
}
