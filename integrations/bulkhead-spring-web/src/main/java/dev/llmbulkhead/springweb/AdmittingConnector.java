package dev.llmbulkhead.springweb;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.springframework.http.HttpMethod;
import org.springframework.http.client.reactive.ClientHttpConnector;
import org.springframework.http.client.reactive.ClientHttpRequest;
import org.springframework.http.client.reactive.ClientHttpResponse;
import org.springframework.web.reactive.function.client.ClientRequest;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.ExchangeFunction;
import org.springframework.web.reactive.function.client.WebClientRequestException;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/**
 * Has a request written first, and connects once it is admitted. A filter could not do that: it
 * sees a body only as objects, and has no codecs to write them with.
 */
final class AdmittingConnector implements ClientHttpConnector {
  /** The attribute for the caller on whose thread a request was built. Retries run elsewhere. */
  static final String BUILT_BY = "llm-bulkhead.caller";

  final ClientHttpConnector connector;
  private final RequestAdmitter admitter;

  AdmittingConnector(ClientHttpConnector connector, HttpBulkhead bulkhead) {
    this.connector = Objects.requireNonNull(connector, "connector");
    this.admitter = new RequestAdmitter(bulkhead);
    if (bulkhead.hasTargets()) {
      // An unknown connector fails now, and not at the first failover.
      var unused = ForeignConnectors.of(connector, Confinement.ANYWHERE);
    }
  }

  /** Does above the connector what cannot be done in it. */
  static Mono<ClientResponse> filter(ClientRequest request, ExchangeFunction next) {
    // Spring would report a refusal as a failure to connect, which applications retry.
    return next.exchange(withNativeSettingsDeferred(request))
        .onErrorMap(
            WebClientRequestException.class,
            failure ->
                failure.getCause() instanceof BulkheadRejectedException refusal
                    ? refusal
                    : failure);
  }

  /** Those settings need the library's own request, which does not exist before admission. */
  private static ClientRequest withNativeSettingsDeferred(ClientRequest request) {
    Consumer<ClientHttpRequest> settings = request.httpRequest();
    if (settings == null || !RequestAdmitter.mayRunModel(request.method().name(), request.url())) {
      return request;
    }
    return ClientRequest.create(request.method(), request.url())
        .headers(headers -> request.headers().forEach(headers::addAll))
        .cookies(cookies -> cookies.addAll(request.cookies()))
        .attributes(attributes -> attributes.putAll(request.attributes()))
        .attribute(NativeSettings.ATTRIBUTE, new NativeSettings(settings))
        .body(request.body())
        .build();
  }

  @Override
  public Mono<ClientHttpResponse> connect(
      HttpMethod method, URI uri, Function<? super ClientHttpRequest, Mono<Void>> writer) {
    if (!RequestAdmitter.mayRunModel(method.name(), uri)) {
      return connector.connect(method, uri, request -> writer.apply(withoutReserved(request)));
    }
    return Mono.deferContextual(
        context -> {
          Caller subscriber = Caller.current();
          var request = new RecordedRequest(method, uri);
          return writer.apply(request).then(Mono.defer(() -> send(request, context, subscriber)));
        });
  }

  private Mono<ClientHttpResponse> send(
      RecordedRequest request, ContextView context, Caller subscriber) {
    Caller builder =
        request.getAttributes().get(BUILT_BY) instanceof Caller known ? known : Caller.anonymous();
    Caller caller =
        context
            .<Caller>getOrEmpty(Caller.class)
            .orElse(Caller.anonymous())
            .orElse(subscriber)
            .orElse(builder);
    return Mono.create(
        sink -> {
          CompletableFuture<Boolean> cancelled = new CompletableFuture<>();
          CompletableFuture<ClientHttpResponse> reply =
              admitter.sendAsync(new WebTransport(connector, request, context), caller, cancelled);
          sink.onCancel(
              () -> {
                cancelled.complete(true);
                reply.cancel(true);
              });
          var unused =
              reply.whenComplete(
                  (response, failure) -> {
                    if (failure == null) {
                      sink.success(response);
                    } else if (!cancelled.isDone()) {
                      sink.error(failure);
                    }
                  });
        });
  }

  private static ClientHttpRequest withoutReserved(ClientHttpRequest request) {
    request.beforeCommit(
        () -> {
          Map<String, List<String>> given = SpringHeaders.toMap(request.getHeaders());
          request.getHeaders().clear();
          SpringHeaders.addUnreserved(given, request.getHeaders());
          return Mono.empty();
        });
    return request;
  }
}
