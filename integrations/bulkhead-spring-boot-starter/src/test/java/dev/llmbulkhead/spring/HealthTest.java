package dev.llmbulkhead.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spring.autoconfigure.LlmBulkheadAutoConfiguration;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.SimpleCommandLinePropertySource;

class HealthTest {
  @AutoClose
  private final AnnotationConfigApplicationContext context =
      new AnnotationConfigApplicationContext();

  @Test
  void troubleShowsInTheDetailsAndLeavesTheStatusUp() {
    LlmBulkhead chat = start("llm-bulkhead.bulkheads.chat.deployments.east.tier=0");
    assertThat(problems()).isEmpty();

    for (int i = 0; i < 3; i++) {
      try (Permit failing = InShop.takeSlot(chat)) {
        failing.feedback(Feedback.down());
      }
    }
    chat.applyLimits(chat.limits().nextRevision().withMaxConcurrent(0));
    var _ = chat.acquireAsync(LlmRequest.builder().user("Hi").build());

    assertThat(problems())
        .isEqualTo(List.of("The queue is full", "Deployment east is out after failures"));
    assertThat(indicator().health().getStatus()).isEqualTo(Status.UP);
    chat.close();
    assertThat(indicator().health().getStatus()).isEqualTo(Status.UP);
  }

  @Test
  void anApplicationMayChooseAnotherStatusForTrouble() {
    LlmBulkhead chat = start("llm-bulkhead.degraded-status=out-of-service");
    assertThat(indicator().health().getStatus()).isEqualTo(Status.UP);

    try (Permit call = InShop.takeSlot(chat)) {
      call.feedback(Feedback.throttled(Duration.ofMinutes(1)));
    }

    assertThat(problems()).isEqualTo(List.of("The provider has asked for a pause"));
    assertThat(indicator().health(false).getStatus()).isEqualTo(Status.OUT_OF_SERVICE);
  }

  @ParameterizedTest
  @ValueSource(strings = {"llmbulkheads", "defaults"})
  void itIsTurnedOffAsAnyIndicatorIs(String name) {
    start("management.health." + name + ".enabled=false");

    assertThat(context.getBeansOfType(HealthIndicator.class)).isEmpty();
  }

  private LlmBulkhead start(String property) {
    String chat = "llm-bulkhead.bulkheads.chat.";
    String[] arguments =
        Stream.of(chat + "max-concurrent=1", chat + "fair-queue=1", property)
            .map("--"::concat)
            .toArray(String[]::new);
    context
        .getEnvironment()
        .getPropertySources()
        .addFirst(new SimpleCommandLinePropertySource(arguments));
    context.register(LlmBulkheadAutoConfiguration.class);
    context.refresh();
    return context.getBean(LlmBulkhead.class);
  }

  private HealthIndicator indicator() {
    return context.getBean(HealthIndicator.class);
  }

  private List<?> problems() {
    return (List<?>) ((Map<?, ?>) indicator().health().getDetails().get("chat")).get("problems");
  }
}
