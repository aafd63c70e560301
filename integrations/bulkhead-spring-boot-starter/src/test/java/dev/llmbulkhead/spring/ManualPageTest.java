package dev.llmbulkhead.spring;

import static dev.llmbulkhead.spring.InShop.awaitPending;
import static dev.llmbulkhead.spring.InShop.takeSlot;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.http.Caller;
import java.security.Principal;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Follows the guides, with their own YAML and code. */
class ManualPageTest {
  private static final String FIRST_GUIDE = "rule: openai\n";

  record Reports(LlmBulkhead bulkhead) {}

  @SpringBootConfiguration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @Import(AskController.class)
  static class Application {
    @SuppressWarnings("UnnamedVariable") // The manual is for Java 21.
    @Bean
    CallerResolver callerResolver() {
      return (request, context) -> {
        var web = (ServletRequestAttributes) RequestContextHolder.getRequestAttributes();
        Principal user = web == null ? null : web.getRequest().getUserPrincipal();
        return user == null ? null : Caller.ofTenant(user.getName());
      };
    }

    @Bean
    Reports reports(@Qualifier("chat") LlmBulkhead bulkhead) {
      return new Reports(bulkhead);
    }
  }

  private static Running start(String yaml, String webStack) throws Exception {
    return new Running(
        Application.class,
        Manual.locationOf(yaml),
        "spring.main.web-application-type=" + webStack,
        "spring.ai.model.chat=openai",
        "spring.ai.openai.chat.model=gpt-4o");
  }

  private static List<Permit> takeAllSlots(LlmBulkhead bulkhead) {
    return Stream.generate(() -> takeSlot(bulkhead))
        .limit(bulkhead.limits().maxConcurrent())
        .toList();
  }

  @Test
  void observingRefusesNothingAndShowsWhatItWould() throws Exception {
    String yaml = Manual.yamlWith(FIRST_GUIDE) + Manual.yamlWith("mode: observe");
    try (Running app = start(yaml, "servlet")) {
      LlmBulkhead bulkhead = app.bean(Reports.class).bulkhead();
      List<Permit> all = takeAllSlots(bulkhead);

      String answer = app.bean(ChatClient.Builder.class).build().prompt("Hello").call().content();

      all.forEach(Permit::close);
      assertThat(answer).isEqualTo(InShop.ANSWER);
      assertThat(app.get("/actuator/llmbulkheads/chat").body())
          .containsPattern("\"byReason\":\\{[^}]*\"CONCURRENCY_LIMIT\":1");
      app.post("/actuator/llmbulkheads/chat", "{\"maxConcurrent\": 80, \"mode\": \"enforce\"}");
      assertThat(bulkhead.limits().maxConcurrent()).isEqualTo(80);
      assertThat(app.get("/actuator/llmbulkheads/chat/explain").body()).contains("enforces");
    }
  }

  @Test
  void theFirstGuideEnforcesInFifteenLinesAtMost() throws Exception {
    String yaml = Manual.yamlWith(FIRST_GUIDE);
    assertThat(yaml.lines()).hasSizeLessThanOrEqualTo(15);
    try (Running app = start(yaml, "none")) {
      LlmBulkhead bulkhead = app.bean(Reports.class).bulkhead();
      List<Permit> all = takeAllSlots(bulkhead);
      ChatClient chat = app.bean(ChatClient.Builder.class).build();

      var answer = chat.prompt("Hello").stream().content().collect(joining()).toFuture();

      awaitPending(bulkhead, 1);
      all.forEach(Permit::close);
      assertThat(answer.get()).isEqualTo(InShop.ANSWER);
    }
  }

  @Test
  void aFreeTenantGetsA429OnceItHasUsedItsQuota() throws Exception {
    try (Running app = start(Manual.yamlWith("require-tenant"), "servlet")) {
      for (int call = 0; call < 20; call++) {
        assertThat(app.get("/ask", "tenant", "acme", "plan", "free").body())
            .isEqualTo(InShop.ANSWER);
      }

      var refused = app.get("/ask", "tenant", "acme", "plan", "free");

      assertThat(refused.statusCode()).isEqualTo(429);
      assertThat(refused.headers().firstValue("Retry-After")).isPresent();
      assertThat(app.get("/ask", "tenant", "beta", "plan", "paid").statusCode()).isEqualTo(200);
    }
  }
}
