package dev.llmbulkhead.spring;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.request.LlmRequest;
import java.util.Map;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.model.chat.client.autoconfigure.ChatClientBuilderConfigurer;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** An application with both vendors' models and a controller, for Spring MVC or WebFlux. */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableAutoConfiguration
class Shop {
  enum Vendor {
    OPENAI("openAiChatModel"),
    ANTHROPIC("anthropicChatModel");

    final String modelBean;

    Vendor(String modelBean) {
      this.modelBean = modelBean;
    }
  }

  record Chats(Map<String, ChatModel> models, ChatClientBuilderConfigurer configurer) {
    ChatModel model(Vendor vendor) {
      return models.get(vendor.modelBean);
    }

    ChatClient.ChatClientRequestSpec prompt(Vendor vendor, String model) {
      return configurer
          .configure(ChatClient.builder(model(vendor)))
          .build()
          .prompt("Hello")
          .options(ChatOptions.builder().model(model).maxTokens(100));
    }
  }

  @Bean
  Chats chats(Map<String, ChatModel> models, ChatClientBuilderConfigurer configurer) {
    return new Chats(models, configurer);
  }

  @Bean
  BulkheadCustomizer deployments() {
    return (name, builder) -> {
      if (name.equals("spread")) {
        builder.deployment("west", Deployment.of()).deployment("east", Deployment.of());
      }
    };
  }

  @Bean
  CallerResolver tenantOfRequest() {
    return (_, _) ->
        RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes web
                && web.getRequest().getHeader("tenant") != null
            ? Caller.ofTenant(web.getRequest().getHeader("tenant"))
            : Caller.ofTenant("resolved").withClass("bulk");
  }

  @RestController
  static class Questions {
    private final Chats chats;
    private final Bulkheads bulkheads;

    Questions(Chats chats, Bulkheads bulkheads) {
      this.bulkheads = bulkheads;
      this.chats = chats;
    }

    @GetMapping("/call")
    Mono<String> call(@RequestParam("model") String model) {
      return Mono.fromCallable(() -> chats.prompt(Vendor.OPENAI, model).call().content())
          .subscribeOn(Schedulers.boundedElastic());
    }

    @GetMapping("/wrapped")
    String wrapped() {
      try {
        return chats.prompt(Vendor.ANTHROPIC, "strict").call().content();
      } catch (RuntimeException e) {
        throw new IllegalStateException("The shop could not answer", e);
      }
    }

    @GetMapping("/nobody")
    String nobody() {
      return bulkheads.get("private").run(LlmRequest.builder().user("Hi").build(), _ -> "served");
    }

    /** Costs 1, if the model has a price. */
    @GetMapping("/billed")
    String billed(@RequestParam("model") String model, @RequestParam("tenant") String tenant) {
      var request = LlmRequest.builder().model(model).user("Hi").maxTokens(10).build();
      bulkheads
          .get("billed")
          .acquire(request, CallOptions.defaults().withTenant(tenant))
          .orElseThrow()
          .release(TokenUsage.of(9_990, 10));
      return "served";
    }

    @GetMapping("/large")
    Flux<String> large() {
      var options = ChatOptions.builder().model("strict").maxTokens(6_000);
      return chats.prompt(Vendor.OPENAI, "strict").options(options).stream().content();
    }

    @GetMapping(path = "/stream", produces = MediaType.TEXT_EVENT_STREAM_VALUE)
    Flux<String> stream(@RequestParam("model") String model) {
      return chats.prompt(Vendor.ANTHROPIC, model).stream().content();
    }

    @GetMapping(path = "/late", produces = MediaType.TEXT_EVENT_STREAM_VALUE)
    Flux<String> late() {
      return stream("queued").concatWith(large());
    }

    @GetMapping(path = "/tools", produces = MediaType.TEXT_EVENT_STREAM_VALUE)
    Flux<String> tools() {
      return chats.prompt(Vendor.OPENAI, "queued").tools(new Stock(() -> {})).stream().content();
    }
  }

  @RestController
  static class Plans {
    private final Chats chats;

    Plans(Chats chats) {
      this.chats = chats;
    }

    @GetMapping("/plan/call")
    Mono<String> call(@RequestParam("plan") String plan) {
      return Mono.fromCallable(() -> prompt(Vendor.OPENAI, plan).call().content())
          .subscribeOn(Schedulers.boundedElastic());
    }

    @GetMapping(path = "/plan/stream", produces = MediaType.TEXT_EVENT_STREAM_VALUE)
    Flux<String> stream(@RequestParam("plan") String plan) {
      return prompt(Vendor.ANTHROPIC, plan).stream().content();
    }

    @GetMapping("/plan/number")
    String number(@RequestParam("plan") int plan) {
      throw new IllegalArgumentException("plan is " + plan);
    }

    private ChatClient.ChatClientRequestSpec prompt(Vendor vendor, String plan) {
      Caller caller = Caller.ofTenant("acme").withClass(plan);
      return chats.prompt(vendor, "queued").advisors(BulkheadAdvisor.caller(caller));
    }
  }

  /** Many applications have one of these, and it must not turn refusals into 500s. */
  @ControllerAdvice(assignableTypes = Questions.class)
  static class CatchAll {
    @ExceptionHandler(RuntimeException.class)
    ResponseEntity<Void> anyFailure() {
      return ResponseEntity.status(HttpStatus.INTERNAL_SERVER_ERROR).build();
    }
  }
}
