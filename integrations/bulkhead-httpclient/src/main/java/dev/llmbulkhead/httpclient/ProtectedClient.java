package dev.llmbulkhead.httpclient;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import java.io.IOException;
import java.net.Authenticator;
import java.net.CookieHandler;
import java.net.ProxySelector;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.PushPromiseHandler;
import java.net.http.WebSocket;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** A client that sends through an admitter, and is otherwise the client that it wraps. */
final class ProtectedClient extends HttpClient {
  private final HttpClient client;
  private final RequestAdmitter admitter;
  private final OpenCalls calls = new OpenCalls();

  ProtectedClient(HttpClient client, RequestAdmitter admitter) {
    this.client = client;
    this.admitter = admitter;
  }

  @Override
  public <T> HttpResponse<T> send(HttpRequest request, BodyHandler<T> handler)
      throws IOException, InterruptedException {
    CompletableFuture<Boolean> open = calls.open();
    try {
      return admitter.send(new JdkTransport<>(client, request, handler, null));
    } catch (BulkheadRejectedException | CancellationException e) {
      // This method's contract is to throw on an interrupt, where a bulkhead refuses.
      if (Thread.interrupted()) {
        var interrupted = new InterruptedException("Interrupted while waiting for admission");
        interrupted.initCause(e);
        throw interrupted;
      }
      throw e;
    } catch (IOException | InterruptedException | RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new IOException(e);
    } finally {
      open.complete(true);
    }
  }

  @Override
  public <T> CompletableFuture<HttpResponse<T>> sendAsync(
      HttpRequest request, BodyHandler<T> handler) {
    return sendAsync(request, handler, null);
  }

  @Override
  public <T> CompletableFuture<HttpResponse<T>> sendAsync(
      HttpRequest request, BodyHandler<T> handler, @Nullable PushPromiseHandler<T> pushes) {
    var transport = new JdkTransport<>(client, request, handler, pushes);
    return calls.openAsync(() -> admitter.sendAsync(transport));
  }

  @Override
  public boolean awaitTermination(Duration duration) throws InterruptedException {
    return client.awaitTermination(duration);
  }

  @Override
  public Optional<CookieHandler> cookieHandler() {
    return client.cookieHandler();
  }

  @Override
  public Optional<Duration> connectTimeout() {
    return client.connectTimeout();
  }

  @Override
  public Redirect followRedirects() {
    return client.followRedirects();
  }

  @Override
  public Optional<ProxySelector> proxy() {
    return client.proxy();
  }

  @Override
  public SSLContext sslContext() {
    return client.sslContext();
  }

  @Override
  public SSLParameters sslParameters() {
    return client.sslParameters();
  }

  @Override
  public Optional<Authenticator> authenticator() {
    return client.authenticator();
  }

  @Override
  public Version version() {
    return client.version();
  }

  @Override
  public Optional<Executor> executor() {
    return client.executor();
  }

  @Override
  public WebSocket.Builder newWebSocketBuilder() {
    return client.newWebSocketBuilder();
  }

  @Override
  public boolean isTerminated() {
    return client.isTerminated();
  }

  @Override
  public void shutdown() {
    calls.close(client::shutdown);
  }

  @Override
  public void shutdownNow() {
    client.shutdownNow();
    calls.abort();
  }

  @Override
  public void close() {
    super.close();
    client.close();
  }
}
