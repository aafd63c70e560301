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
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import reactor.core.publisher.Flux;

/** Follows the manual's page, with its own YAML and code. */
class ManualPageTest {
  record Reports(LlmBulkhead bulkhead) {}

  @SpringBootConfiguration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class Application {
    @Bean
    CallerResolver callerResolver() {
      return (_, _) -> {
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
  void theFirstStepRefusesNothingAndShowsWhatItWould() throws Exception {
    String yaml = Manual.yamlWith("mode: observe") + Manual.yamlWith("access: unrestricted");
    try (Running app = start(yaml, "servlet")) {
      LlmBulkhead bulkhead = app.bean(Reports.class).bulkhead();
      List<Permit> all = takeAllSlots(bulkhead);

      String answer = app.bean(ChatClient.Builder.class).build().prompt("Hello").call().content();

      all.forEach(Permit::close);
      assertThat(answer).isEqualTo(InShop.ANSWER);
      assertThat(app.get("/actuator/llmbulkheads/chat").body())
          .containsPattern("\"byReason\":\\{[^}]*\"CONCURRENCY_LIMIT\":1");
      app.post("/actuator/llmbulkheads/chat", "{\"maxConcurrent\": 40}");
      assertThat(bulkhead.limits().maxConcurrent()).isEqualTo(40);
    }
  }

  @Test
  void theSecondStepEnforcesInFifteenLinesAtMost() throws Exception {
    String yaml = Manual.yamlWith("rule: openai");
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
  void aCallNamesItsClass() throws Exception {
    try (Running app = start(Manual.yamlWith("slot-floor"), "none")) {
      ChatClient chat = app.bean(ChatClient.Builder.class).build();

      Caller caller = Caller.ofTenant("acme").withClass("paid");
      Flux<String> answer =
          chat.prompt("Hello").advisors(BulkheadAdvisor.caller(caller)).stream().content();

      assertThat(answer.collect(joining()).block()).isEqualTo(InShop.ANSWER);
      var classes = app.bean(Reports.class).bulkhead().stats().classes();
      assertThat(classes.get("paid").counters().admitted()).isEqualTo(1);
    }
  }

  /**
   * Those above, and those of {@link SharedLimitsTest}, {@link AllowancePropertiesTest} and {@link
   * DeploymentPropertiesTest}.
   */
  @Test
  void noBlockGoesUntested() throws Exception {
    assertThat(Manual.yamlBlocks()).hasSize(7);
  }
}
