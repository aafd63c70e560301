package dev.llmbulkhead.langchain4j;

import dev.langchain4j.http.client.HttpClient;
import dev.langchain4j.http.client.HttpClientBuilder;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.chat.StreamingChatModel;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.HttpBulkhead;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Sends the calls of a LangChain4j model through a bulkhead.
 *
 * {@snippet :
 * ChatModel model = OpenAiChatModel.builder()
 *     .httpClientBuilder(BulkheadLangChain4j.httpClientBuilder(bulkhead))
 *     .modelName("gpt-4o")
 *     .build();
 * }
 *
 * <p>The calls go over the JDK's HTTP client, as LangChain4j's do by default. The bulkhead sits
 * beneath LangChain4j's own HTTP interface, which hides the headers of an error and a stream's
 * cancel. A refusal is a {@code NonRetriableException}; {@link dev.llmbulkhead.http.Refusals#find}
 * gives its reason.
 *
 * <p>Retries and tool rounds keep their caller. On LangChain4j's own threads, a round is known by
 * the id of the tool call that it answers. If your provider gives tool calls no ids of their own,
 * use {@link #carryCallersIntoTools}.
 */
public final class BulkheadLangChain4j {
  private BulkheadLangChain4j() {}

  /** Returns a builder of clients whose calls go through {@code bulkhead}. */
  public static HttpClientBuilder httpClientBuilder(LlmBulkhead bulkhead) {
    return httpClientBuilder(HttpBulkhead.of(bulkhead));
  }

  /** Returns a builder of clients whose calls go where {@code bulkhead} says. */
  public static HttpClientBuilder httpClientBuilder(HttpBulkhead bulkhead) {
    return new Builder(bulkhead, null);
  }

  /** Does the same with your own settings for the JDK's client, such as a proxy. */
  public static HttpClientBuilder httpClientBuilder(
      HttpBulkhead bulkhead, java.net.http.HttpClient.Builder jdk) {
    return new Builder(bulkhead, Objects.requireNonNull(jdk, "jdk"));
  }

  /**
   * Returns one model in front of several, which may be of different providers. A call is admitted
   * once, goes to the model of its deployment, and moves to another if that deployment fails.
   *
   * <p>A call moves only before anything has reached the caller. A model's own retries begin only
   * when no other can take the call. Each model keeps its own name, defaults and listeners, and
   * gets only those of a request's parameters that are portable or its provider's. These calls are
   * not deduplicated.
   *
   * @param models by the name of their deployment, each built with {@link #httpClientBuilder} and
   *     its own model name. The map is read for each call, so a concurrent one may gain entries.
   * @throws IllegalArgumentException if there are none, or one is not for a deployment
   */
  public static ChatModel chatModel(LlmBulkhead bulkhead, Map<String, ? extends ChatModel> models) {
    return new RoutedChatModel(
        new DeployedModels<>(bulkhead, models, ChatModel::defaultRequestParameters));
  }

  /** Does the same as {@link #chatModel} for streams, which move only before their first event. */
  public static StreamingChatModel streamingChatModel(
      LlmBulkhead bulkhead, Map<String, ? extends StreamingChatModel> models) {
    return new RoutedStreamingChatModel(
        new DeployedModels<>(bulkhead, models, StreamingChatModel::defaultRequestParameters));
  }

  /**
   * Makes the {@link dev.llmbulkhead.http.Caller} follow an AI service into the threads of its
   * tools and retrievers, for those that call a model themselves. This wraps the {@code
   * ExecutorProvider} of the whole process, keeping its executor and its context, so set your own
   * first.
   *
   * @throws IllegalStateException if this LangChain4j has no such hook
   */
  public static void carryCallersIntoTools() {
    try {
      CallerCapture.install();
    } catch (LinkageError e) {
      throw new IllegalStateException(
          "carryCallersIntoTools needs ExecutorProvider.captureContext, which this LangChain4j"
              + " lacks and 1.24.0 has",
          e);
    }
  }

  private static final class Builder implements HttpClientBuilder {
    private final HttpBulkhead bulkhead;
    private final java.net.http.HttpClient.@Nullable Builder jdk;
    private @Nullable Duration connectTimeout;
    private @Nullable Duration readTimeout;

    Builder(HttpBulkhead bulkhead, java.net.http.HttpClient.@Nullable Builder jdk) {
      this.bulkhead = Objects.requireNonNull(bulkhead, "bulkhead");
      this.jdk = jdk;
      try {
        JdkClients.link();
      } catch (LinkageError e) {
        throw new IllegalStateException(
            "llm-bulkhead needs langchain4j-http-client-jdk. The oldest version that works is"
                + " 1.8.0.",
            e);
      }
    }

    @Override
    public @Nullable Duration connectTimeout() {
      return connectTimeout;
    }

    @Override
    public HttpClientBuilder connectTimeout(@Nullable Duration timeout) {
      connectTimeout = timeout;
      return this;
    }

    @Override
    public @Nullable Duration readTimeout() {
      return readTimeout;
    }

    @Override
    public HttpClientBuilder readTimeout(@Nullable Duration timeout) {
      readTimeout = timeout;
      return this;
    }

    @Override
    public HttpClient build() {
      return new ProtectedClient(
          bulkhead, new JdkClients(bulkhead, jdk, connectTimeout, readTimeout));
    }
  }
}
