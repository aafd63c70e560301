package dev.llmbulkhead.spring.autoconfigure;

import static java.lang.System.Logger.Level.WARNING;

import dev.llmbulkhead.spring.Bulkheads;
import dev.llmbulkhead.spring.ai.ModelClients;
import java.util.function.Supplier;
import org.springframework.beans.factory.config.BeanPostProcessor;

/** Protects every model that is a bean, before anything can put a proxy around it. */
final class ModelProtector implements BeanPostProcessor {
  private static final System.Logger LOG = System.getLogger(ModelProtector.class.getName());

  /** It is asked late, so that the bulkheads' own dependencies are post-processed as usual. */
  private final Supplier<Bulkheads> bulkheads;

  ModelProtector(Supplier<Bulkheads> bulkheads) {
    this.bulkheads = bulkheads;
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    if (!ModelClients.isModel(bean)) {
      return bean;
    }
    if (new ModelClients(bean).isEmpty()) {
      LOG.log(
          WARNING,
          "The model bean \"{0}\" has no client that can be protected, so its calls are not"
              + " limited",
          name);
      return bean;
    }
    return bulkheads.get().protect(bean);
  }
}
