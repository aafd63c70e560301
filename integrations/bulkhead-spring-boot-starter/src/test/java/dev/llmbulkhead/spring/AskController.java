package dev.llmbulkhead.spring;

import dev.llmbulkhead.http.Caller;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;

/** The controller of {@code docs/guides/multi-tenant-service.md}. */
@RestController
class AskController {
  private final ChatClient chat;

  AskController(ChatClient.Builder builder) {
    this.chat = builder.build();
  }

  @GetMapping("/ask")
  String ask(@RequestHeader("tenant") String tenant, @RequestHeader("plan") String plan) {
    Caller caller = Caller.ofTenant(tenant).withClass(plan);
    return chat.prompt("Hello").advisors(BulkheadAdvisor.caller(caller)).call().content();
  }
}
