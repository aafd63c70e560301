package dev.llmbulkhead.spring.models;

import static dev.llmbulkhead.spring.models.ModelScenarios.ANSWER;
import static dev.llmbulkhead.spring.models.ModelScenarios.answer;
import static dev.llmbulkhead.spring.models.ModelScenarios.await;
import static io.micrometer.observation.ObservationRegistry.NOOP;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.simulator.SimulatedProvider;
import dev.llmbulkhead.spring.BulkheadAdvisor;
import dev.llmbulkhead.spring.Bulkheads;
import dev.llmbulkhead.spring.autoconfigure.LlmBulkheadAutoConfiguration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.SimpleCommandLinePropertySource;

/** Deployments at the providers that are not OpenAI's or Anthropic's, from properties alone. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class DeploymentScenarios {
  /** A server, and each request that it has had as one text. */
  private record Site(String url, Supplier<List<String>> requests) {}

  private final List<AutoCloseable> toClose = new ArrayList<>();

  abstract List<String> providers();

  /** Returns the provider's model, whose own settings point at {@code url}. */
  ChatModel model(String provider, String url) {
    return provider.equals("google") ? HandBuilt.gemini(url, NOOP) : HandBuilt.ollama(url, NOOP);
  }

  Stream<Arguments> pairs() {
    var pairs = new ArrayList<Arguments>();
    for (String first : providers()) {
      for (String second : providers()) {
        pairs.add(Arguments.of(first, second, false));
        pairs.add(Arguments.of(first, second, true));
      }
    }
    return pairs.stream();
  }

  @AfterEach
  void close() throws Exception {
    for (AutoCloseable each : toClose.reversed()) {
      each.close();
    }
    toClose.clear();
  }

  @ParameterizedTest
  @MethodSource("pairs")
  void aCallWithAToolMovesOnWithThatDeploymentsAddressModelAndKey(
      String first, String second, boolean streamed) {
    Site own = site("google", true);
    Site failing = site(first, true);
    Site spare = site(second, false);
    var context = new AnnotationConfigApplicationContext();
    toClose.add(context);
    String properties =
        "chat.max-concurrent=1\n"
            + deployment("failing", first, failing, 0)
            + deployment("spare", second, spare, 1);
    context
        .getEnvironment()
        .getPropertySources()
        .addFirst(
            new SimpleCommandLinePropertySource(SeveralDeploymentsTest.asArguments(properties)));
    context.register(LlmBulkheadAutoConfiguration.class);
    Stream.of(first, second)
        .distinct()
        .forEach(name -> context.registerBean(name, ChatModel.class, () -> model(name, own.url)));
    context.refresh();
    LlmBulkhead bulkhead = context.getBean(Bulkheads.class).get("chat");
    List<BulkheadEvent.Released> ends = new CopyOnWriteArrayList<>();
    bulkhead.subscribe(BulkheadEvent.Released.class, ends::add);
    var prompt =
        ChatClient.create(context.getBean(ChatModel.class))
            .prompt("Hello")
            .advisors(context.getBean(BulkheadAdvisor.class))
            .tools(new ModelScenarios.Stock());

    assertThat(answer(prompt, streamed)).isEqualTo(ANSWER);

    assertThat(own.requests.get()).isEmpty();
    assertGotOnlyItsOwn(failing, "failing", first);
    assertGotOnlyItsOwn(spare, "spare", second);
    assertThat(spare.requests.get()).hasSize(2);
    await(() -> ends.size() == bulkhead.stats().counters().admitted());
    assertThat(ends).filteredOn(end -> end.complete() && end.charged().output() > 0).hasSize(2);
    assertThat(bulkhead.stats().deployments().get("failing").failed()).isPositive();
  }

  private static void assertGotOnlyItsOwn(Site site, String name, String provider) {
    // Bedrock's requests are signed with the client's identity, for the deployment's region.
    String credential = provider.equals("bedrock") ? "/eu-" + name + "-1/" : name + "-secret";
    assertThat(site.requests.get())
        .isNotEmpty()
        .allSatisfy(
            request -> {
              assertThat(request).contains(name + "-model", credential);
              assertThat(request.replace(credential, "")).doesNotContain("secret");
            });
  }

  private static String deployment(String name, String provider, Site site, int tier) {
    return Stream.of(
            "provider=" + provider,
            "endpoint=" + site.url,
            "model=" + name + "-model",
            "tier=" + tier,
            "quota.requests-per-minute=6000",
            provider.equals("bedrock") ? "region=eu-" + name + "-1" : "api-key=" + name + "-secret")
        .map(line -> "chat.deployments." + name + "." + line + "\n")
        .reduce("", String::concat);
  }

  private Site site(String provider, boolean fails) {
    if (provider.equals("ollama")) {
      var server = new OllamaServer();
      toClose.add(server);
      server.fails = fails;
      return new Site(server.url(), () -> server.requests);
    }
    SimulatedProvider server = SimulatedProvider.builder().outputTokens(5).start();
    toClose.add(server);
    server.replyWith(_ -> fails ? Reply.status(500) : Reply.normal());
    return new Site(
        server.uri().toString(),
        () ->
            server.calls().stream()
                .map(it -> it.target() + " " + it.headers() + it.body())
                .toList());
  }
}
