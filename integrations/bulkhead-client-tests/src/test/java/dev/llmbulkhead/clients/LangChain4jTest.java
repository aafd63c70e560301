package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.langchain4j.agent.tool.Tool;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.openai.OpenAiChatModel;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.spi.ExecutorProvider;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.langchain4j.BulkheadLangChain4j;
import dev.llmbulkhead.simulator.Reply;
import org.junit.jupiter.api.Test;

/** LangChain4j goes on with a request on threads of its own. */
class LangChain4jTest extends Scenario {
  LangChain4jTest() {
    super(Clients.LANGCHAIN4J_ASYNC);
  }

  public record AskingTool(ChatModel model) {
    @Tool
    public String weather() {
      return model.chat("And the weather?");
    }
  }

  @Test
  void theProcesssExecutorProviderIsLeftAlone() throws Exception {
    use(slots(1));

    ask(Ask.plain()).get();

    assertThat(ExecutorProvider.get()).isNull();
  }

  @Test
  void aRetryKeepsItsTenantBesideAnotherTenantsIdenticalRequest() throws Exception {
    use(slots(2));
    client = open(HttpBulkhead.of(bulkhead), "key", 1);
    provider.enqueue(Reply.status(500));

    Answer retried = Caller.ofTenant("acme").call(() -> ask(Ask.plain()));
    releases(1);
    Caller.ofTenant("other").call(() -> ask(Ask.plain())).get();
    retried.get();
    ask(Ask.plain()).get();

    assertThat(tenants()).containsExactlyInAnyOrder("acme", "other", "acme", "none");
  }

  @Test
  void anIdenticalAnonymousRequestDoesNotTakeTheCallerOfADueRetry() throws Exception {
    use(slots(2).requireTenant());
    client = open(HttpBulkhead.of(bulkhead), "key", 1);
    provider.enqueue(Reply.status(500), Reply.normal().held());
    Answer retried = Caller.ofTenant("acme").call(() -> ask(Ask.plain()));
    releases(1);

    do {
      assertThat(refusal(ask(Ask.plain()))).isEqualTo(RejectReason.NO_TENANT);
    } while (provider.calls().size() < 2);
    provider.releaseAll();
    assertThat(retried.get()).isEqualTo(TEXT);
  }

  @Test
  void aRetryDoesNotTakeTheCallerOfARequestThatRanOutOfRetries() throws Exception {
    use(slots(2));
    client = open(HttpBulkhead.of(bulkhead), "key", 1);
    provider.enqueue(Reply.status(500), Reply.status(500), Reply.status(500));
    Caller.ofTenant("acme").call(() -> ask(Ask.plain())).failure();

    assertThat(ask(Ask.plain()).get()).isEqualTo(TEXT);

    assertThat(tenants()).containsExactly("acme", "acme", "none", "none");
  }

  @Test
  void onRequestTheCallerFollowsIntoATool() {
    use(slots(1));
    ChatModel model =
        OpenAiChatModel.builder()
            .httpClientBuilder(BulkheadLangChain4j.httpClientBuilder(bulkhead))
            .baseUrl(provider.openAiBaseUrl())
            .apiKey("key")
            .modelName(Ask.MODEL)
            .build();
    var assistant =
        AiServices.builder(LangChainClient.Assistant.class)
            .chatModel(model)
            .tools(new AskingTool(model))
            .build();

    try {
      BulkheadLangChain4j.carryCallersIntoTools();
      Caller.ofTenant("acme").call(() -> assistant.askAsync("Hello")).join();
    } finally {
      ExecutorProvider.set(null);
    }

    assertThat(tenants()).containsExactly("acme", "acme", "acme");
  }
}
