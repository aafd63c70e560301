package dev.llmbulkhead.benchmarks.requests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.models.messages.MessageCreateParams;
import com.google.genai.Client;
import com.google.genai.types.HttpOptions;
import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import com.openai.models.chat.completions.ChatCompletionStreamOptions;
import dev.langchain4j.http.client.HttpClientBuilder;
import dev.langchain4j.http.client.jdk.JdkHttpClient;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.chat.response.StreamingChatResponseHandler;
import dev.langchain4j.model.openai.OpenAiChatModel;
import dev.langchain4j.model.openai.OpenAiStreamingChatModel;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.anthropic.BulkheadAnthropic;
import dev.llmbulkhead.bedrock.BulkheadBedrock;
import dev.llmbulkhead.genai.BulkheadGenAi;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import dev.llmbulkhead.langchain4j.BulkheadLangChain4j;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.springweb.BulkheadRestClient;
import dev.llmbulkhead.springweb.BulkheadWebClient;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiFunction;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.http.client.reactive.JdkClientHttpConnector;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.http.Protocol;
import software.amazon.awssdk.http.nio.netty.NettyNioAsyncHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeAsyncClient;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClient;
import software.amazon.awssdk.services.bedrockruntime.model.ContentBlock;
import software.amazon.awssdk.services.bedrockruntime.model.ConverseStreamResponseHandler;
import software.amazon.awssdk.services.bedrockruntime.model.Message;
import tools.jackson.databind.json.JsonMapper;

/** Every client that has an adapter. A call reads its whole reply, as its user would. */
enum TimedClient {
  JDK("JDK", "gpt-4o") {
    @Override
    Callable<?> open(Ask ask, @Nullable LlmBulkhead bulkhead) {
      HttpClient client = adapted(jdk(), bulkhead, BulkheadHttpClient::protect);
      HttpRequest request =
          HttpRequest.newBuilder(URI.create(ask.chatUrl()))
              .header("Authorization", "Bearer key")
              .POST(BodyPublishers.ofByteArray(ask.chatJson()))
              .build();
      return ask.streamed
          ? () -> lines(client.send(request, BodyHandlers.ofInputStream()).body())
          : () -> client.send(request, BodyHandlers.ofString());
    }
  },
  OKHTTP("OkHttp", "gpt-4o") {
    @Override
    Callable<?> open(Ask ask, @Nullable LlmBulkhead bulkhead) {
      var bare = new OkHttpClient();
      okhttp3.Call.Factory client =
          bulkhead == null ? bare : BulkheadOkHttp.protect(bare, bulkhead);
      Request request =
          new Request.Builder()
              .url(ask.chatUrl())
              .header("Authorization", "Bearer key")
              .post(RequestBody.create(ask.chatJson()))
              .build();
      return () -> {
        try (Response reply = client.newCall(request).execute()) {
          var body = requireNonNull(reply.body());
          return ask.streamed ? lines(body.byteStream()) : body.string();
        }
      };
    }
  },
  OPENAI("openai-java", "gpt-4o") {
    @Override
    Callable<?> open(Ask ask, @Nullable LlmBulkhead bulkhead) {
      OpenAIClient bare =
          OpenAIOkHttpClient.builder().baseUrl(ask.server + "/v1").apiKey("key").build();
      OpenAIClient client = adapted(bare, bulkhead, BulkheadOpenAi::protect);
      var plain =
          ChatCompletionCreateParams.builder()
              .model(ask.model)
              .maxCompletionTokens(MAX_TOKENS)
              .addUserMessage(ask.prompt)
              .build();
      if (!ask.streamed) {
        return () -> client.chat().completions().create(plain);
      }
      var usage = ChatCompletionStreamOptions.builder().includeUsage(true).build();
      var streamed = plain.toBuilder().streamOptions(usage).build();
      return () -> {
        try (var chunks = client.chat().completions().createStreaming(streamed)) {
          return chunks.stream().toList();
        }
      };
    }
  },
  ANTHROPIC("anthropic-java", "claude-sonnet-4-6") {
    @Override
    Callable<?> open(Ask ask, @Nullable LlmBulkhead bulkhead) {
      AnthropicClient bare =
          AnthropicOkHttpClient.builder().baseUrl(ask.server.toString()).apiKey("key").build();
      AnthropicClient client = adapted(bare, bulkhead, BulkheadAnthropic::protect);
      var params =
          MessageCreateParams.builder()
              .model(ask.model)
              .maxTokens(MAX_TOKENS)
              .addUserMessage(ask.prompt)
              .build();
      if (!ask.streamed) {
        return () -> client.messages().create(params);
      }
      return () -> {
        try (var events = client.messages().createStreaming(params)) {
          return events.stream().toList();
        }
      };
    }
  },
  LANGCHAIN4J("LangChain4j", "gpt-4o") {
    @Override
    Callable<?> open(Ask ask, @Nullable LlmBulkhead bulkhead) {
      HttpClientBuilder http =
          bulkhead == null
              ? JdkHttpClient.builder()
              : BulkheadLangChain4j.httpClientBuilder(bulkhead);
      if (!ask.streamed) {
        var chat = OpenAiChatModel.builder().httpClientBuilder(http).baseUrl(ask.server + "/v1");
        var built = chat.apiKey("key").modelName(ask.model).maxCompletionTokens(MAX_TOKENS).build();
        return () -> built.chat(ask.prompt);
      }
      var streaming =
          OpenAiStreamingChatModel.builder()
              .httpClientBuilder(http)
              .baseUrl(ask.server + "/v1")
              .apiKey("key")
              .modelName(ask.model)
              .maxCompletionTokens(MAX_TOKENS)
              .build();
      return () -> {
        var reply = new CompletableFuture<ChatResponse>();
        streaming.chat(ask.prompt, new Completing(reply));
        return reply.get();
      };
    }
  },
  REST_CLIENT("RestClient", "gpt-4o") {
    @Override
    Callable<?> open(Ask ask, @Nullable LlmBulkhead bulkhead) {
      RestClient bare =
          RestClient.builder().requestFactory(new JdkClientHttpRequestFactory(jdk())).build();
      RestClient client = adapted(bare, bulkhead, BulkheadRestClient::protect);
      byte[] json = ask.chatJson();
      return () ->
          client
              .post()
              .uri(ask.chatUrl())
              .header("Authorization", "Bearer key")
              .body(json)
              .exchange(
                  (_, reply) ->
                      ask.streamed
                          ? lines(reply.getBody())
                          : requireNonNull(reply.bodyTo(String.class)));
    }
  },
  WEB_CLIENT("WebClient", "gpt-4o") {
    @Override
    Callable<?> open(Ask ask, @Nullable LlmBulkhead bulkhead) {
      WebClient bare =
          WebClient.builder().clientConnector(new JdkClientHttpConnector(jdk())).build();
      WebClient client = adapted(bare, bulkhead, BulkheadWebClient::protect);
      byte[] json = ask.chatJson();
      return () -> {
        var post = client.post().uri(ask.chatUrl()).header("Authorization", "Bearer key");
        var reply = post.bodyValue(json).retrieve();
        return requireNonNull(
            ask.streamed
                ? reply.bodyToFlux(String.class).blockLast()
                : reply.bodyToMono(String.class).block());
      };
    }
  },
  BEDROCK("Bedrock", "us.anthropic.claude-sonnet-4-6") {
    @Override
    Callable<?> open(Ask ask, @Nullable LlmBulkhead bulkhead) {
      var keys = StaticCredentialsProvider.create(AwsBasicCredentials.create("key", "secret"));
      var message =
          Message.builder().role("user").content(ContentBlock.fromText(ask.prompt)).build();
      if (!ask.streamed) {
        var builder = BedrockRuntimeClient.builder().region(Region.US_EAST_1);
        var bare = builder.credentialsProvider(keys).endpointOverride(ask.server).build();
        BedrockRuntimeClient client = adapted(bare, bulkhead, BulkheadBedrock::protect);
        return () -> client.converse(request -> request.modelId(ask.model).messages(message));
      }
      // Only the asynchronous client streams.
      var bare =
          BedrockRuntimeAsyncClient.builder()
              .httpClientBuilder(NettyNioAsyncHttpClient.builder().protocol(Protocol.HTTP1_1))
              .region(Region.US_EAST_1)
              .credentialsProvider(keys)
              .endpointOverride(ask.server)
              .build();
      BedrockRuntimeAsyncClient client = adapted(bare, bulkhead, BulkheadBedrock::protect);
      return () -> {
        var events = new LongAdder();
        var handler = ConverseStreamResponseHandler.builder().subscriber(_ -> events.increment());
        client
            .converseStream(
                request -> request.modelId(ask.model).messages(message), handler.build())
            .get();
        return events;
      };
    }
  },
  GENAI("google-genai", "gemini-2.5-flash") {
    @Override
    Callable<?> open(Ask ask, @Nullable LlmBulkhead bulkhead) {
      HttpOptions local = HttpOptions.builder().baseUrl(ask.server.toString()).build();
      Client bare = Client.builder().vertexAI(false).apiKey("key").httpOptions(local).build();
      Client client = adapted(bare, bulkhead, BulkheadGenAi::protect);
      if (!ask.streamed) {
        return () -> client.models.generateContent(ask.model, ask.prompt, null);
      }
      return () -> {
        var count = new LongAdder();
        try (var events = client.models.generateContentStream(ask.model, ask.prompt, null)) {
          events.forEach(_ -> count.increment());
        }
        return count;
      };
    }
  };

  static final int MAX_TOKENS = 500;

  final String title;
  final String model;

  /** A request in no client's terms. */
  record Ask(URI server, String model, String prompt, boolean streamed) {
    String chatUrl() {
      return server + "/v1/chat/completions";
    }

    byte[] chatJson() {
      Map<String, Object> body = new HashMap<>(Map.of("model", model, "max_tokens", MAX_TOKENS));
      body.put("messages", List.of(Map.of("role", "user", "content", prompt)));
      if (streamed) {
        body.putAll(Map.of("stream", true, "stream_options", Map.of("include_usage", true)));
      }
      return JsonMapper.shared().writeValueAsBytes(body);
    }
  }

  TimedClient(String title, String model) {
    this.title = title;
    this.model = model;
  }

  /** Returns what makes the call through a new client, which is bare if there is no bulkhead. */
  abstract Callable<?> open(Ask ask, @Nullable LlmBulkhead bulkhead);

  private static <C> C adapted(
      C bare, @Nullable LlmBulkhead bulkhead, BiFunction<C, LlmBulkhead, C> protect) {
    return bulkhead == null ? bare : protect.apply(bare, bulkhead);
  }

  private static HttpClient jdk() {
    return HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  }

  private static Object lines(InputStream body) throws IOException {
    try (var reader = new BufferedReader(new InputStreamReader(body, UTF_8))) {
      return reader.lines().toList();
    }
  }

  private record Completing(CompletableFuture<ChatResponse> reply)
      implements StreamingChatResponseHandler {
    @Override
    public void onCompleteResponse(ChatResponse response) {
      reply.complete(response);
    }

    @Override
    public void onError(Throwable failure) {
      reply.completeExceptionally(failure);
    }
  }
}
