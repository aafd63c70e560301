package com.example.app;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.spring.Bulkheads;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** Has whichever vendor's model is on the path. Its bulkhead comes from properties. */
final class SpringAi implements Client {
  @EnableAutoConfiguration
  static class Application {}

  private ChatClient chat;

  @Override
  public LlmBulkhead start(BulkheadBuilder unused) {
    var context =
        new SpringApplicationBuilder(Application.class)
            .web(WebApplicationType.NONE)
            .properties(
                "spring.ai.openai.base-url=" + PROVIDER + "/v1",
                "spring.ai.openai.api-key=key",
                "spring.ai.openai.chat.completions-path=/chat/completions",
                "spring.ai.openai.chat.options.stream-usage=true",
                "spring.ai.anthropic.base-url=" + PROVIDER,
                "spring.ai.anthropic.api-key=key",
                "llm-bulkhead.bulkheads.chat.max-concurrent=2",
                "llm-bulkhead.bulkheads.chat.token-budget=100000",
                "llm-bulkhead.bulkheads.chat.fair-queue=100")
            .run();
    chat = context.getBean(ChatClient.Builder.class).build();
    return context.getBean(Bulkheads.class).get("chat");
  }

  @Override
  public String call() {
    return chat.prompt("Hello").call().content();
  }

  @Override
  public long stream() {
    return chat.prompt("Hello").stream().content().count().block();
  }
}
