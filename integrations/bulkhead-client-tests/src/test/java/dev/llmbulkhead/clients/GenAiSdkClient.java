package dev.llmbulkhead.clients;

import com.google.genai.ResponseStream;
import com.google.genai.types.Content;
import com.google.genai.types.FunctionDeclaration;
import com.google.genai.types.GenerateContentConfig;
import com.google.genai.types.GenerateContentResponse;
import com.google.genai.types.HttpOptions;
import com.google.genai.types.HttpRetryOptions;
import com.google.genai.types.ListModelsConfig;
import com.google.genai.types.Part;
import com.google.genai.types.Tool;
import dev.llmbulkhead.genai.BulkheadGenAi;
import dev.llmbulkhead.http.Caller;
import java.net.URI;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

final class GenAiSdkClient extends Client {
  private final com.google.genai.Client client;

  GenAiSdkClient(Setup setup) {
    super(setup);
    client =
        BulkheadGenAi.protect(
            bare(setup.provider(), setup.key(), setup.retries()), setup.bulkhead());
  }

  static com.google.genai.Client bare(URI provider, String key, int retries) {
    var retrying = HttpRetryOptions.builder().attempts(retries + 1).initialDelay(0.001);
    return com.google.genai.Client.builder()
        .vertexAI(false)
        .apiKey(key)
        .httpOptions(
            HttpOptions.builder().baseUrl(provider.toString()).retryOptions(retrying).build())
        .build();
  }

  @Override
  void call(Ask ask, Answer answer) {
    if (async) {
      callAsync(ask, answer);
      return;
    }
    answer.cancelWith(Thread.currentThread()::interrupt);
    if (ask.streamed()) {
      read(client.models.generateContentStream(ask.model(), content(ask), config(ask)), answer);
    } else {
      answer.whole(
          text(client.models.generateContent(ask.model(), content(ask), config(ask))), null);
    }
  }

  private void callAsync(Ask ask, Answer answer) {
    var models = client.async.models;
    // Reading a stream blocks, which the common pool cannot afford.
    Executor asCaller = Caller.current().executor(Thread::startVirtualThread);
    CompletableFuture<Void> done =
        ask.streamed()
            ? models
                .generateContentStream(ask.model(), content(ask), config(ask))
                .thenAcceptAsync(events -> read(events, answer), asCaller)
            : models
                .generateContent(ask.model(), content(ask), config(ask))
                .thenAccept(reply -> answer.whole(text(reply), null));
    var _ = done.whenComplete((_, failure) -> answer.end(failure));
    answer.cancelWith(() -> done.cancel(true));
  }

  /** Older releases, which {@code -Dgenai.version} chooses, read one event ahead. */
  @Override
  int eventsHeldBack() {
    return System.getProperty("genai.version", "2").startsWith("1.") ? 1 : 0;
  }

  private static void read(ResponseStream<GenerateContentResponse> events, Answer answer) {
    try (events) {
      for (GenerateContentResponse event : events) {
        if (!answer.piece(text(event))) {
          return;
        }
      }
      answer.end(null);
    }
  }

  private static Content content(Ask ask) {
    return ask.round() == Ask.Round.BRINGS_RESULT
        ? Content.fromParts(Part.fromFunctionResponse("weather", Map.of("sky", "sunny")))
        : Content.fromParts(Part.fromText(ask.prompt()));
  }

  private static GenerateContentConfig config(Ask ask) {
    var config =
        GenerateContentConfig.builder()
            .maxOutputTokens(Ask.MAX_TOKENS)
            .httpOptions(HttpOptions.builder().headers(ask.headers()));
    if (ask.round() != Ask.Round.NO_TOOLS) {
      config.tools(
          Tool.builder().functionDeclarations(FunctionDeclaration.builder().name("weather")));
    }
    return config.build();
  }

  private static String text(GenerateContentResponse reply) {
    return reply.parts().getFirst().text().orElse("");
  }

  @Override
  void listModels(Ask ask) {
    var config =
        ListModelsConfig.builder()
            .httpOptions(HttpOptions.builder().headers(ask.headers()))
            .build();
    int _ =
        async
            ? client.async.models.list(config).join().size().join()
            : client.models.list(config).size();
  }

  @Override
  void close() {
    client.close();
  }
}
