package dev.llmbulkhead.guides;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.simulator.SimulatedProvider;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the guides' programs against the simulated provider. */
class GuidesTest {
  private final SimulatedProvider provider = SimulatedProvider.start();
  private final PrintStream console = System.out;
  private final ByteArrayOutputStream printed = new ByteArrayOutputStream();

  /** The SDK's {@code fromEnv} prefers these properties to the environment. */
  @BeforeEach
  void pointAtTheProvider() {
    System.setProperty("openai.baseUrl", provider.openAiBaseUrl());
    System.setProperty("openai.apiKey", "key");
    System.setOut(new PrintStream(printed, true, UTF_8));
  }

  @AfterEach
  void restore() {
    System.setOut(console);
    System.clearProperty("openai.baseUrl");
    System.clearProperty("openai.apiKey");
    provider.close();
  }

  @Test
  void aProtectedClientPrintsTheAnswerAndTheState() {
    ProtectAClient.main(new String[0]);

    assertThat(printed.toString(UTF_8)).contains("So the ship", "0 of 50 slots");
  }

  @Test
  void aPaidTenantIsChargedAgainstItsPlan() {
    Plans.main(new String[0]);

    assertThat(printed.toString(UTF_8)).containsPattern("24\\.9\\d+ left of 25 per month");
  }

  @Test
  void aBatchOutlastsA429(@TempDir Path folder) throws Exception {
    Path file = Files.write(folder.resolve("documents.txt"), List.of("one", "two", "three"));
    provider.enqueue(Reply.status(429).header("retry-after-ms", "50"));

    Summaries.main(new String[] {file.toString()});

    assertThat(printed.toString(UTF_8)).contains("3 succeeded, 0 failed");
    assertThat(provider.calls()).hasSize(4);
  }

  @Test
  void anOwnServerServesATenant() {
    OwnServer.main(new String[] {provider.openAiBaseUrl()});

    assertThat(printed.toString(UTF_8)).contains("alice");
    assertThat(provider.calls()).hasSize(1);
  }

  @Test
  void eachModelHasItsOwnBulkhead() {
    LlmBulkhead small = LlmBulkhead.builder("gpt-4o-mini", 1).build();
    LlmBulkhead large = LlmBulkhead.builder("gpt-4o", 0).build();
    OpenAIClient bare = OpenAIOkHttpClient.fromEnv();

    HttpBulkhead routes = HttpBulkhead.byModel(model -> model.endsWith("-mini") ? small : large);
    OpenAIClient client = BulkheadOpenAi.protect(bare, routes);
    var question = ChatCompletionCreateParams.builder().model("gpt-4o-mini").addUserMessage("Hi");
    client.chat().completions().create(question.build());
    client.close();

    assertThat(small.stats().counters().admitted()).isOne();
  }
}
