package com.example.app;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.springweb.BulkheadRestClient;
import dev.llmbulkhead.springweb.BulkheadWebClient;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;

/** Calls with a RestClient, and streams with a WebClient. */
final class SpringWeb implements Client {
  private RestClient rest;
  private WebClient web;

  @Override
  public LlmBulkhead start(BulkheadBuilder builder) {
    LlmBulkhead bulkhead = builder.build();
    rest = BulkheadRestClient.protect(RestClient.create(), HttpBulkhead.of(bulkhead));
    web = BulkheadWebClient.protect(WebClient.create(), HttpBulkhead.of(bulkhead));
    return bulkhead;
  }

  @Override
  public String call() {
    return rest.post().uri(CHAT_URL).body(CHAT).retrieve().body(String.class);
  }

  @Override
  public long stream() {
    return web.post()
        .uri(CHAT_URL)
        .bodyValue(STREAMED_CHAT)
        .retrieve()
        .bodyToFlux(String.class)
        .count()
        .block();
  }
}
