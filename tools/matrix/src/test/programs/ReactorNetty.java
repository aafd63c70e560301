package com.example.app;

import dev.llmbulkhead.LlmBulkhead;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;

/** The application's own use of Netty, which ours must not break. */
final class ReactorNetty implements AddOn {
  @Override
  public void verify(LlmBulkhead bulkhead) {
    var server =
        HttpServer.create()
            .host("127.0.0.1")
            .handle((request, response) -> response.status(204).send())
            .bindNow();
    var response =
        HttpClient.create().get().uri("http://127.0.0.1:" + server.port()).response().block();
    App.require(response.status().code() == 204, "Reactor Netty to work");
  }
}
