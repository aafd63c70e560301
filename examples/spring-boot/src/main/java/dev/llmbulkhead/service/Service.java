package dev.llmbulkhead.service;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;

/** Starts the service, and the simulated providers that it calls. */
@SpringBootApplication(proxyBeanMethods = false)
public final class Service {
  private Service() {}

  static void main(String[] arguments) {
    start(arguments);
  }

  static ConfigurableApplicationContext start(String... arguments) {
    var application = new SpringApplication(Service.class);
    application.addInitializers(
        (GenericApplicationContext context) -> SimulatedProviders.addTo(context));
    return application.run(arguments);
  }
}
