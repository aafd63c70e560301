package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.wire.Endpoint;
import dev.llmbulkhead.wire.WireFormat;
import dev.llmbulkhead.wire.WireRequest;
import java.net.URI;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Takes the requests of one client through their bulkheads, and lets those pass that run no model.
 * It is thread-safe.
 */
public final class RequestAdmitter {
  private static final AtomicLong CLIENTS = new AtomicLong();

  private final HttpBulkhead settings;
  private final String client = "client " + CLIENTS.incrementAndGet();
  private final UpstreamKeys upstreams;
  private final Router router;

  /** Most of a client's requests go where the one before went. */
  private volatile @Nullable Place latest;

  private record Place(String method, URI uri, @Nullable Endpoint endpoint) {}

  /** Makes the admitter of a client that may add a credential beneath it. */
  public RequestAdmitter(HttpBulkhead settings) {
    this(settings, false);
  }

  /**
   * Makes the admitter of one client.
   *
   * @param seesCredentials whether a request that shows no credential is sure to be sent without
   */
  public RequestAdmitter(HttpBulkhead settings, boolean seesCredentials) {
    this.settings = Objects.requireNonNull(settings, "bulkhead");
    this.router = new Router(settings);
    this.upstreams = new UpstreamKeys(seesCredentials ? "" : client);
  }

  /** Says whether requests may be sent to targets, which an adapter may have to prepare for. */
  public boolean hasTargets() {
    return settings.hasTargets();
  }

  /** Returns this thread's caller, to take along to where the client sends from another thread. */
  public Caller currentCaller() {
    return settings.currentCaller();
  }

  /**
   * Sends a request as this thread's caller, once it is admitted.
   *
   * @throws dev.llmbulkhead.BulkheadRejectedException if it is refused
   * @throws java.util.concurrent.CancellationException if it is cancelled before it is sent
   * @throws IllegalArgumentException if its class or a reserved header is wrong, or it is not known
   *     which bulkhead or deployment it needs
   */
  public <R, S, E extends Exception> R send(Transport<R, S, E> transport) throws E {
    Endpoint endpoint = endpointOf(transport.head());
    return endpoint == null
        ? transport.pass()
        : new OutgoingRequest<>(this, transport, endpoint, currentCaller()).send();
  }

  /**
   * Sends a request as this thread's caller, without blocking. Giving up the future, or those
   * derived from it, stops the request.
   */
  public <R, S, E extends Exception> CompletableFuture<R> sendAsync(Transport<R, S, E> transport) {
    return sendAsync(transport, currentCaller(), new CompletableFuture<>());
  }

  /**
   * Sends a request that another thread asked for, without blocking.
   *
   * @param caller what {@link #currentCaller} gave on that thread
   * @param cancelled completes when the caller has cancelled
   */
  public <R, S, E extends Exception> CompletableFuture<R> sendAsync(
      Transport<R, S, E> transport, Caller caller, CompletionStage<?> cancelled) {
    Endpoint endpoint = endpointOf(transport.head());
    if (endpoint == null) {
      return transport.passAsync();
    }
    try {
      return new OutgoingRequest<>(this, transport, endpoint, caller).sendAsync(cancelled);
    } catch (RuntimeException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  /**
   * Returns false for a request that runs no model, whatever its headers. An adapter that has to
   * work to describe a request can spare those.
   */
  public static boolean mayRunModel(String method, URI uri) {
    return Endpoint.of(method, uri).isPresent() || postsMessage(method, uri);
  }

  private @Nullable Endpoint endpointOf(RequestHead head) {
    Place place = latest;
    if (place == null || !place.uri.equals(head.uri()) || !place.method.equals(head.method())) {
      place =
          new Place(head.method(), head.uri(), Endpoint.of(head.method(), head.uri()).orElse(null));
      latest = place;
    }
    Endpoint endpoint = place.endpoint;
    return endpoint == null && isAnthropicMessage(head)
        ? Endpoint.of(WireFormat.ANTHROPIC_MESSAGES)
        : endpoint;
  }

  /** Behind a proxy the path may lack its version, and "/messages" alone could be anybody's. */
  private static boolean isAnthropicMessage(RequestHead head) {
    return postsMessage(head.method(), head.uri())
        && head.headers().keySet().stream().anyMatch("anthropic-version"::equalsIgnoreCase);
  }

  private static boolean postsMessage(String method, URI uri) {
    return method.equalsIgnoreCase("POST") && String.valueOf(uri.getPath()).endsWith("/messages");
  }

  /** Returns null if no bulkhead covers the request's model. */
  @Nullable Plan plan(Transport<?, ?, ?> transport, Payload body, Caller caller) {
    RequestHead head = transport.head();
    WireRequest wire = body.finish();
    Turn turn = Turn.of(caller);
    Plan ofTurn = turn == null ? null : turn.plan(settings, transport, wire, body, caller);
    if (ofTurn != null) {
      return ofTurn;
    }
    String model = wire.request().model().orElse("");
    LlmBulkhead bulkhead = settings.bulkheadFor(model).orElse(null);
    if (bulkhead == null) {
      if (model.isEmpty() && !wire.parsed()) {
        throw new IllegalArgumentException(
            "The body of "
                + head
                + " cannot be read, so its model and its bulkhead are unknown. It was not sent. To"
                + " admit such requests, give byModel a bulkhead for the empty string.");
      }
      return null;
    }
    CallOptions options = caller.options(bulkhead, settings.defaults());
    if (options.upstream().isEmpty()) {
      options = options.withUpstream(upstreams.of(head, model));
    }
    boolean shared =
        bulkhead.deduplicates()
            && options.deduplicated()
            && options.enclosingCall().isEmpty()
            && wire.parsed()
            && !wire.streams();
    if (shared) {
      // The scope holds under a custom key too. The user's shareResult is for the user's types.
      String scope =
          DedupScope.of(head, client + transport.unseenSettings(), options.dedupScope().orElse(""));
      options = options.withDedupScope(scope).withShareResult(fetched -> fetched);
    }
    return router.routed(new Plan(bulkhead, wire, options, shared, null, null), transport, body);
  }

  UpstreamKeys upstreams() {
    return upstreams;
  }

  HttpBulkhead settings() {
    return settings;
  }
}
