package dev.llmbulkhead.service;

import dev.llmbulkhead.spring.BulkheadAdvisor;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;

/** Asks the model as a tenant. The starter turns a refusal into a 429 or a 503. */
@RestController
final class Questions {
  private final ChatClient chat;

  Questions(ChatClient.Builder builder) {
    chat = builder.build();
  }

  /** A real service takes the tenant from whoever has logged in, never from a header. */
  @PostMapping("/ask")
  @Nullable String ask(@RequestHeader("Tenant") String tenant, @RequestBody String question) {
    return chat.prompt(question)
        .advisors(BulkheadAdvisor.caller(Accounts.callerOf(tenant)))
        .call()
        .content();
  }
}
