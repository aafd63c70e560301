package dev.llmbulkhead.spring;

import static dev.llmbulkhead.spring.Running.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.simulator.Reply;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** Applications that have one vendor's jars or none, and none of Actuator, Redis or a server. */
class SlimApplicationTest {
  private static final String EXTRAS =
      "actuator|health|micrometer-metrics|redis|lettuce|spring-data|webmvc|webflux|tomcat|servlet"
          + "|google-genai|bedrockruntime|ollama|web-server|boot-(starter-)?reactor-netty";

  @SpringBootConfiguration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  public static class Slim implements Callable<Long> {
    /**
     * Makes a call and a stream that it drops midway, and drops a queued stream that has no
     * advisor, if it has a model, and returns how many were admitted.
     */
    @Override
    public Long call() {
      try (var app =
          new Running(
              Slim.class,
              "llm-bulkhead.bulkheads.chat.max-concurrent=2",
              "llm-bulkhead.bulkheads.chat.fair-queue=1")) {
        if (app.context.containsBean("chatClientBuilder")) {
          ChatClient chat = app.bean(ChatClient.Builder.class).build();
          chat.prompt("Hello").call().content();
          app.provider.enqueue(Reply.normal().outputTokens(100).heldAfterChunks(3));
          chat.prompt("Hello").stream().content().take(3).blockLast(Duration.ofSeconds(30));
          LlmBulkhead bulkhead = app.bulkhead("chat");
          bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(0));
          var queued = app.bean(ChatModel.class).stream("Hello").subscribe();
          await("a waiter", () -> bulkhead.stats().pending() == 1);
          queued.dispose();
          await("no waiter", () -> bulkhead.stats().pending() == 0);
        }
        return app.bulkhead("chat").stats().counters().admitted();
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "anthropic,2",
    "spring-ai|openai|anthropic|reactor|micrometer|web|boot-http|restclient,0"
  })
  void theStarterWorksWithout(String libraries, long admitted) throws Exception {
    assertThat(admittedWithout(libraries, List.of())).isEqualTo(admitted);
  }

  @ParameterizedTest
  @ValueSource(strings = {"2.0.0", "2.0.1"})
  void itWorksWithAnthropicsModelOfSpringAi(String version) throws Exception {
    assertThat(
            admittedWithout(
                "openai|spring-ai-anthropic|anthropic-java-core", jarsIn("spring-ai-" + version)))
        .isEqualTo(2L);
  }

  @Test
  void itWorksWithOpenAisModelOfSpringAi200() throws Exception {
    String newer = "anthropic|spring-ai-openai|autoconfigure-model-openai|openai-java-core";
    assertThat(admittedWithout(newer, jarsIn("spring-ai-openai-2.0.0"))).isEqualTo(2L);
  }

  private static List<URL> jarsIn(String name) throws IOException {
    var jars = new ArrayList<URL>();
    try (var folder = Files.newDirectoryStream(Path.of("target", name))) {
      for (Path jar : folder) {
        jars.add(jar.toUri().toURL());
      }
    }
    return jars;
  }

  private static Object admittedWithout(String libraries, List<URL> added) throws Exception {
    Pattern absent = Pattern.compile(libraries + "|" + EXTRAS);
    List<URL> classPath = new ArrayList<>(added);
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      String name = Path.of(entry).getFileName().toString();
      if (name.startsWith("bulkhead-") || !absent.matcher(name).find()) {
        classPath.add(Path.of(entry).toUri().toURL());
      }
    }
    // It stays open, since the SDKs' threads may still load a class after the test.
    var slim =
        new URLClassLoader(classPath.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
    Thread thread = Thread.currentThread();
    ClassLoader full = thread.getContextClassLoader();
    thread.setContextClassLoader(slim);
    try {
      var application =
          (Callable<?>) slim.loadClass(Slim.class.getName()).getConstructor().newInstance();

      return application.call();
    } finally {
      thread.setContextClassLoader(full);
    }
  }
}
