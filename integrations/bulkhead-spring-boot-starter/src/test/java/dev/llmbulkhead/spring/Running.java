package dev.llmbulkhead.spring;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.simulator.SimulatedProvider;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;

/** A Boot application whose models all call a simulated provider of its own. */
final class Running implements AutoCloseable {
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  final SimulatedProvider provider = SimulatedProvider.builder().outputTokens(5).start();
  final ConfigurableApplicationContext context;
  private final String port;

  Running(Class<?> application, String... properties) {
    List<String> all = new ArrayList<>(List.of(properties));
    all.addAll(
        List.of(
            "spring.main.banner-mode=off",
            "server.address=127.0.0.1",
            "server.port=0",
            "spring.ai.openai.base-url=" + provider.openAiBaseUrl(),
            "spring.ai.openai.api-key=openai-key",
            "spring.ai.anthropic.base-url=" + provider.uri(),
            "spring.ai.anthropic.api-key=anthropic-key",
            "spring.ai.model.image=none",
            "spring.ai.model.moderation=none",
            "spring.ai.model.audio.speech=none",
            "spring.ai.model.audio.transcription=none"));
    if (all.stream().noneMatch(property -> property.startsWith("spring.data.redis.port"))) {
      String redis = "org.springframework.boot.data.redis.autoconfigure.DataRedis";
      all.add(
          "spring.autoconfigure.exclude=%sAutoConfiguration,%<sReactiveAutoConfiguration,%<sRepositoriesAutoConfiguration"
              .formatted(redis));
    }
    var boot = new SpringApplication(application);
    boot.setRegisterShutdownHook(false);
    context = boot.run(all.stream().map(property -> "--" + property).toArray(String[]::new));
    port = context.getEnvironment().getProperty("local.server.port");
  }

  <T> T bean(Class<T> type) {
    return context.getBean(type);
  }

  LlmBulkhead bulkhead(String name) {
    return bean(Bulkheads.class).get(name);
  }

  HttpResponse<String> get(String path, String... headers) {
    return getAsync(path, headers).join();
  }

  CompletableFuture<HttpResponse<String>> getAsync(String path, String... headers) {
    HttpRequest.Builder request = headers.length == 0 ? to(path) : to(path).headers(headers);
    return HTTP.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString());
  }

  HttpResponse<String> post(String path, String json) throws IOException, InterruptedException {
    return HTTP.send(
        to(path)
            .header("content-type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(json))
            .build(),
        HttpResponse.BodyHandlers.ofString());
  }

  HttpResponse<String> delete(String path) throws IOException, InterruptedException {
    return HTTP.send(to(path).DELETE().build(), HttpResponse.BodyHandlers.ofString());
  }

  private HttpRequest.Builder to(String path) {
    return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path));
  }

  static void await(String what, BooleanSupplier condition) {
    long deadline = System.nanoTime() + SECONDS.toNanos(30);
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("Waited in vain for " + what);
      }
      LockSupport.parkNanos(1_000_000);
    }
  }

  @Override
  public void close() {
    try (provider) {
      context.close();
    }
  }
}
