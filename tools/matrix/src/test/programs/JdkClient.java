package com.example.app;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;

final class JdkClient implements Client {
  private HttpClient client;

  @Override
  public LlmBulkhead start(BulkheadBuilder builder) {
    LlmBulkhead bulkhead = builder.build();
    client = BulkheadHttpClient.protect(HttpClient.newHttpClient(), bulkhead);
    return bulkhead;
  }

  @Override
  public String call() throws Exception {
    return client.send(post(CHAT), BodyHandlers.ofString()).body();
  }

  @Override
  public long stream() throws Exception {
    try (var lines = client.send(post(STREAMED_CHAT), BodyHandlers.ofLines()).body()) {
      return lines.toList().size();
    }
  }

  private static HttpRequest post(String json) {
    return HttpRequest.newBuilder(URI.create(CHAT_URL)).POST(BodyPublishers.ofString(json)).build();
  }
}
