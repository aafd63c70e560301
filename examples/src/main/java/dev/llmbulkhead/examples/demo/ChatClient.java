package dev.llmbulkhead.examples.demo;

import dev.llmbulkhead.TokenUsage;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.regex.Pattern;

/** Just enough of an OpenAI client for the demo, whose prompts need no escaping. */
final class ChatClient implements AutoCloseable {
  static final String MODEL = "gpt-4o";

  /** The provider answered 429. */
  static final class ThrottledException extends IOException {}

  private static final Pattern USAGE =
      Pattern.compile("\"prompt_tokens\":(\\d+),\"completion_tokens\":(\\d+)");

  private final URI endpoint;
  private final HttpClient http =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .executor(Executors.newVirtualThreadPerTaskExecutor())
          .build();

  ChatClient(URI provider) {
    endpoint = provider.resolve("/v1/chat/completions");
  }

  /** Sends one call, once, and returns the tokens that it used. */
  TokenUsage send(Job job) throws IOException {
    String body =
        """
        {"model": "%s", "max_tokens": %d, "messages": [{"role": "user", "content": "%s"}]}\
        """
            .formatted(MODEL, job.kind().maxTokens, job.prompt());
    var request =
        HttpRequest.newBuilder(endpoint)
            .header("content-type", "application/json")
            .header("simulated-output-tokens", Integer.toString(job.answerTokens()))
            .timeout(Duration.ofSeconds(10))
            .POST(HttpRequest.BodyPublishers.ofString(body))
            .build();
    HttpResponse<String> response = exchange(request);
    if (response.statusCode() == 429) {
      throw new ThrottledException();
    }
    var usage = USAGE.matcher(response.body());
    if (!usage.find()) {
      throw new IOException("The provider answered " + response.statusCode() + " with no usage");
    }
    return TokenUsage.of(Long.parseLong(usage.group(1)), Long.parseLong(usage.group(2)));
  }

  private HttpResponse<String> exchange(HttpRequest request) throws IOException {
    try {
      return http.send(request, HttpResponse.BodyHandlers.ofString());
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }

  @Override
  public void close() {
    http.close();
  }
}
