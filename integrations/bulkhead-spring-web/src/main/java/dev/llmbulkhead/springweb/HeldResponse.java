package dev.llmbulkhead.springweb;

import dev.llmbulkhead.http.adapter.Attempt;
import dev.llmbulkhead.http.adapter.Collected;
import dev.llmbulkhead.http.adapter.ReadAhead;
import java.lang.ref.Reference;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.reactivestreams.FlowAdapters;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.client.reactive.ClientHttpResponse;
import org.springframework.http.client.reactive.ClientHttpResponseDecorator;
import reactor.core.publisher.Flux;

/** A reply whose start has been read ahead. Its pieces are arrays, so none has to be released. */
final class HeldResponse extends ClientHttpResponseDecorator {
  private final ReadAhead<byte[]> body;
  private final AtomicBoolean begun = new AtomicBoolean();

  private HeldResponse(ClientHttpResponse reply, ReadAhead<byte[]> body) {
    super(reply);
    this.body = body;
    var unused = Collected.closes(this, hangUpIfUnread(body, begun));
  }

  /** Returns the reply once its attempt no longer holds it back. */
  static CompletableFuture<ClientHttpResponse> of(ClientHttpResponse reply, Attempt attempt) {
    if (!attempt.holdsBack()) {
      return CompletableFuture.completedFuture(reply);
    }
    var body = new ReadAhead<byte[]>(attempt);
    reply.getBody().map(WebTransport::bytesOf).subscribe(FlowAdapters.toSubscriber(body));
    return body.ready().thenApply(ready -> new HeldResponse(reply, body));
  }

  /** Spring subscribes a second time, to release what the first reader may have left. */
  @Override
  public Flux<DataBuffer> getBody() {
    return Flux.defer(
        () -> {
          try {
            return begun.getAndSet(true)
                ? Flux.empty()
                : Flux.from(FlowAdapters.toPublisher(body))
                    .map(DefaultDataBufferFactory.sharedInstance::wrap);
          } finally {
            Reference.reachabilityFence(this);
          }
        });
  }

  private static Runnable hangUpIfUnread(ReadAhead<?> body, AtomicBoolean begun) {
    return () -> {
      if (!begun.get()) {
        body.cancel();
      }
    };
  }
}
