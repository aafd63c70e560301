package dev.llmbulkhead.bedrock;

import dev.llmbulkhead.http.adapter.RequestAdmitter;
import java.util.concurrent.CompletableFuture;
import software.amazon.awssdk.http.async.AsyncExecuteRequest;
import software.amazon.awssdk.http.async.SdkAsyncHttpClient;

/** The asynchronous client's HTTP client, which the SDK calls once for each attempt. */
record AdmittingAsyncClient(SdkAsyncHttpClient http, RequestAdmitter admitter, SdkCalls calls)
    implements SdkAsyncHttpClient {

  @Override
  public CompletableFuture<Void> execute(AsyncExecuteRequest given) {
    SignedRequest request = calls.take(given.request());
    var exchange = new AsyncExchange(http, given, request);
    var done = new CompletableFuture<Void>();
    // The SDK gives up by failing this future, and hears of a failure only through its handler.
    var givenUp = new CompletableFuture<Boolean>();
    var unusedWatch =
        done.whenComplete(
            (nothing, failure) -> {
              if (failure != null) {
                exchange.abandon();
                givenUp.complete(true);
              }
            });
    var unused =
        admitter
            .sendAsync(exchange, request.caller(), givenUp)
            .whenComplete(
                (ended, failure) -> {
                  if (failure == null) {
                    done.complete(null);
                  } else {
                    exchange.fail(failure);
                    done.completeExceptionally(failure);
                  }
                });
    return done;
  }

  @Override
  public String clientName() {
    return http.clientName();
  }

  @Override
  public void close() {
    http.close();
  }
}
