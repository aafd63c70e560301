package dev.llmbulkhead.service;

import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.simulator.SimulatedProvider;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.MapPropertySource;

/** A server on loopback for each provider. Its address is the property {@code simulated.NAME}. */
final class SimulatedProviders implements AutoCloseable {
  private final Map<String, SimulatedProvider> byName = new HashMap<>();

  private SimulatedProviders() {
    for (String name : List.of("east", "west", "claude", "openai")) {
      byName.put(
          name,
          SimulatedProvider.builder()
              .outputTokens(100)
              .timeToFirstToken(Duration.ofMillis(100))
              .timePerOutputToken(Duration.ofMillis(2))
              .withoutRecording()
              .start());
    }
  }

  static void addTo(GenericApplicationContext context) {
    var providers = new SimulatedProviders();
    Map<String, Object> addresses = new HashMap<>();
    providers.byName.forEach((name, it) -> addresses.put("simulated." + name, it.uri().toString()));
    context
        .getEnvironment()
        .getPropertySources()
        .addLast(new MapPropertySource("simulated", addresses));
    context.registerBean(SimulatedProviders.class, () -> providers);
  }

  void setFailing(String name, boolean failing) {
    Objects.requireNonNull(byName.get(name))
        .replyWith(_ -> failing ? Reply.status(500) : Reply.normal());
  }

  @Override
  public void close() {
    byName.values().forEach(SimulatedProvider::close);
  }
}
