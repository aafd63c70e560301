package dev.llmbulkhead.langchain4j;

import dev.langchain4j.exception.NonRetriableException;
import dev.langchain4j.http.client.jdk.JdkHttpClient;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.http.HttpClient;
import java.net.http.HttpClient.Version;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * LangChain4j's own clients for one model, each on a protected JDK client.
 *
 * <p>Unless it is given a JDK builder, LangChain4j keeps plain HTTP at version 1.1, because many
 * local servers mishandle the upgrade to 2. We always give it one, so we make that choice here.
 */
final class JdkClients {
  private final HttpBulkhead bulkhead;
  private final @Nullable Duration connectTimeout;
  private final @Nullable Duration readTimeout;
  private final Map<Version, JdkHttpClient> byVersion = new ConcurrentHashMap<>();

  JdkClients(
      HttpBulkhead bulkhead,
      HttpClient.@Nullable Builder given,
      @Nullable Duration connectTimeout,
      @Nullable Duration readTimeout) {
    this.bulkhead = bulkhead;
    this.connectTimeout = connectTimeout;
    this.readTimeout = readTimeout;
    if (given != null) {
      JdkHttpClient client = build(given);
      byVersion.put(Version.HTTP_1_1, client);
      byVersion.put(Version.HTTP_2, client);
    }
  }

  /** Uses what the adapter needs, so that a release which lacks it fails before the first call. */
  static void link() {
    var unusedBuilder = JdkHttpClient.builder().httpClientBuilder(HttpClient.newBuilder());
    var unusedFailure = new NonRetriableException("", null);
  }

  JdkHttpClient forUrl(String url) {
    boolean plain = url.regionMatches(true, 0, "http:", 0, "http:".length());
    return byVersion.computeIfAbsent(
        plain ? Version.HTTP_1_1 : Version.HTTP_2,
        version -> build(HttpClient.newBuilder().version(version)));
  }

  void close() throws IOException {
    for (Object client : byVersion.values()) {
      // Older releases have nothing to close.
      if (client instanceof AutoCloseable) {
        ((JdkHttpClient) client).close();
      }
    }
  }

  private JdkHttpClient build(HttpClient.Builder jdk) {
    if (connectTimeout != null) {
      jdk.connectTimeout(connectTimeout);
    }
    HttpClient client = BulkheadHttpClient.protect(jdk.build(), bulkhead);
    return JdkHttpClient.builder()
        .httpClientBuilder(builderOf(client))
        .readTimeout(readTimeout)
        .build();
  }

  /** LangChain4j takes a builder and not a client. With no timeout to set, it only builds. */
  private static HttpClient.Builder builderOf(HttpClient client) {
    return (HttpClient.Builder)
        Proxy.newProxyInstance(
            JdkClients.class.getClassLoader(),
            new Class<?>[] {HttpClient.Builder.class},
            (proxy, method, arguments) -> {
              if (!method.getName().equals("build")) {
                throw new UnsupportedOperationException(method.toString());
              }
              return client;
            });
  }
}
