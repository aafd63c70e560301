package dev.llmbulkhead.springweb;

import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.Attempt;
import dev.llmbulkhead.http.adapter.Collected;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicBoolean;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.client.reactive.ClientHttpResponse;
import org.springframework.http.client.reactive.ClientHttpResponseDecorator;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Operators;
import reactor.core.publisher.Sinks;
import reactor.util.context.Context;

/** A reply that shows its body to an attempt, and ends that however the reading ends. */
final class WatchedResponse extends ClientHttpResponseDecorator {
  private final Reading reading;

  WatchedResponse(ClientHttpResponse reply, Attempt attempt) {
    super(reply);
    attempt.opened(reply.getStatusCode().value(), SpringHeaders.toMap(reply.getHeaders()));
    reading = new Reading(reply, attempt);
    attempt.onCancel(reading::cutOff);
    var unused = Collected.closes(this, reading::hangUpIfUnread);
  }

  @Override
  public Flux<DataBuffer> getBody() {
    return Flux.defer(
        () -> {
          try {
            return reading.begin();
          } finally {
            Reference.reachabilityFence(this);
          }
        });
  }

  /** It stands apart from the response, which must be collected when its caller drops it. */
  private static final class Reading {
    private final ClientHttpResponse reply;
    private final Attempt attempt;
    private final AtomicBoolean begun = new AtomicBoolean();
    private final Sinks.One<Boolean> stop = Sinks.one();
    private volatile boolean cutOff;

    Reading(ClientHttpResponse reply, Attempt attempt) {
      this.reply = reply;
      this.attempt = attempt;
    }

    /** Spring subscribes a second time, to release what the first reader may have left. */
    Flux<DataBuffer> begin() {
      if (begun.getAndSet(true)) {
        return cutOff ? Flux.error(attempt.cutOffCause()) : reply.getBody();
      }
      return reply
          .getBody()
          .doOnNext(buffer -> WebTransport.show(buffer, attempt::accept))
          .doOnComplete(attempt::end)
          .doOnError(failure -> attempt.close())
          .doOnCancel(attempt::close)
          .takeUntilOther(stop.asMono())
          .concatWith(Mono.defer(() -> cutOff ? Mono.error(attempt.cutOffCause()) : Mono.empty()))
          .transform(
              Operators.<DataBuffer, DataBuffer>lift(
                  (source, next) -> new AsCaller(next, attempt.caller())));
    }

    void cutOff() {
      cutOff = true;
      try (attempt) {
        hangUpIfUnread();
        var unused = stop.tryEmitValue(true);
      }
    }

    void hangUpIfUnread() {
      if (!begun.getAndSet(true)) {
        try (attempt) {
          reply.getBody().subscribe(DataBufferUtils::release, failure -> {}).dispose();
        }
      }
    }
  }

  /** A request that a reader makes, such as the next round of a tool loop, has the same tenant. */
  private record AsCaller(CoreSubscriber<? super DataBuffer> next, Caller caller)
      implements CoreSubscriber<DataBuffer> {
    @Override
    public Context currentContext() {
      return next.currentContext();
    }

    @Override
    public void onSubscribe(Subscription subscription) {
      next.onSubscribe(subscription);
    }

    @Override
    public void onNext(DataBuffer buffer) {
      caller.run(() -> next.onNext(buffer));
    }

    @Override
    public void onError(Throwable failure) {
      caller.run(() -> next.onError(failure));
    }

    @Override
    public void onComplete() {
      caller.run(next::onComplete);
    }
  }
}
