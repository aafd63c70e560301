package dev.llmbulkhead.service;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import org.junit.jupiter.api.Test;

class ServiceTest {
  @Test
  void itServesPlansStopsSpendersFallsBackAndShowsEveryMeterThatIsQueried() throws Exception {
    try (var context =
        Service.start("--server.port=0", "--traffic=false", "--logging.level.root=error")) {
      Http service = Http.of(context);
      String costly = "word ".repeat(25_000);

      assertThat(service.post("/ask", "acme", costly).statusCode()).isEqualTo(200);
      assertThat(service.post("/ask", "hooli", "Why?").statusCode()).isEqualTo(200);
      assertThat(service.post("/ask", "hooli", costly).body()).contains("429", "spend_limit");

      context.getBean(SimulatedProviders.class).setFailing("east", true);
      context.getBean(SimulatedProviders.class).setFailing("west", true);
      assertThat(service.post("/ask", "acme", "Why?").statusCode()).isEqualTo(200);
      var deployments = context.getBean("chatBulkhead", LlmBulkhead.class).stats().deployments();
      assertThat(deployments.get("claude").started()).isEqualTo(1);

      String scrape = service.get("/actuator/prometheus").body();
      assertThat(scrape).doesNotContain("acme", "hooli");
      assertThat(Queries.selectors())
          .isNotEmpty()
          .filteredOn(selector -> !scrape.contains("\n" + selector.replaceAll("\\{.*", "") + "{"))
          .isEmpty();
    }
  }
}
