package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.wire.Endpoint;
import dev.llmbulkhead.wire.WireFormat;
import dev.llmbulkhead.wire.WireRequest;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Where the requests of one adapted client meet their bulkheads. */
public final class Gate {
  private static final AtomicLong CLIENTS = new AtomicLong();

  private final HttpBulkhead settings;
  private final String client = "client " + CLIENTS.incrementAndGet();
  private final boolean seesCredentials;

  /** Makes the gate of a client that may add a credential beneath it. */
  public Gate(HttpBulkhead settings) {
    this(settings, false);
  }

  /**
   * Makes the gate of one client.
   *
   * @param seesCredentials whether a request that shows no credential is sure to be sent without
   */
  public Gate(HttpBulkhead settings, boolean seesCredentials) {
    this.settings = Objects.requireNonNull(settings, "bulkhead");
    this.seesCredentials = seesCredentials;
  }

  /**
   * Sends a request as this thread's caller, once it is admitted.
   *
   * @throws dev.llmbulkhead.BulkheadRejectedException if it is refused
   * @throws java.util.concurrent.CancellationException if it is cancelled before it is sent
   */
  public <R, S, E extends Exception> R send(Transport<R, S, E> transport) throws E {
    Endpoint endpoint = endpointOf(transport);
    return endpoint == null
        ? transport.pass()
        : new Passage<>(this, transport, endpoint, Caller.current()).send();
  }

  /** Sends a request as this thread's caller, without blocking. Cancelling the future stops it. */
  public <R, S, E extends Exception> CompletableFuture<R> sendAsync(Transport<R, S, E> transport) {
    return sendAsync(transport, Caller.current(), new CompletableFuture<>());
  }

  /**
   * Sends a request that another thread asked for, without blocking.
   *
   * @param cancelled completes when the caller has cancelled
   */
  public <R, S, E extends Exception> CompletableFuture<R> sendAsync(
      Transport<R, S, E> transport, Caller caller, CompletionStage<?> cancelled) {
    Endpoint endpoint = endpointOf(transport);
    if (endpoint == null) {
      return transport.passAsync();
    }
    try {
      return new Passage<>(this, transport, endpoint, caller).sendAsync(cancelled);
    } catch (Exception e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private static @Nullable Endpoint endpointOf(Transport<?, ?, ?> transport) {
    RequestHead head = transport.head();
    Endpoint endpoint = Endpoint.of(head.method(), head.uri()).orElse(null);
    return endpoint == null && isAnthropicMessage(head)
        ? Endpoint.of(WireFormat.ANTHROPIC_MESSAGES)
        : endpoint;
  }

  /** Behind a proxy the path may lack its version, and "/messages" alone could be anybody's. */
  private static boolean isAnthropicMessage(RequestHead head) {
    return head.method().equalsIgnoreCase("POST")
        && String.valueOf(head.uri().getPath()).endsWith("/messages")
        && head.headers().keySet().stream().anyMatch("anthropic-version"::equalsIgnoreCase);
  }

  /** Returns null if no bulkhead covers the request's model. */
  @Nullable Plan plan(RequestHead head, WireRequest wire, Caller caller) {
    String model = wire.request().model().orElse("");
    LlmBulkhead bulkhead = settings.bulkheadFor(model).orElse(null);
    if (bulkhead == null) {
      return null;
    }
    CallOptions options = caller.options(bulkhead, settings.defaults());
    if (options.upstream().isEmpty()) {
      options =
          options.withUpstream(Fingerprints.upstream(head, model, seesCredentials ? "" : client));
    }
    boolean shared =
        bulkhead.deduplicates()
            && options.deduplicated()
            && options.enclosingCall().isEmpty()
            && wire.parsed()
            && !wire.streams();
    if (shared) {
      // The scope holds under a custom key too. The user's shareResult is for the user's types.
      String scope = Fingerprints.dedupScope(head, client, options.dedupScope().orElse(""));
      options = options.withDedupScope(scope).withShareResult(fetched -> fetched);
    }
    return new Plan(bulkhead, wire, options, shared);
  }

  Duration longestWait() {
    return settings.longestWait();
  }
}
