package dev.llmbulkhead.httpclient;

import dev.llmbulkhead.http.adapter.Collected;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.ref.Reference;
import java.net.http.HttpClient;
import java.net.http.HttpResponse;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.concurrent.Flow;
import java.util.function.Consumer;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/**
 * Closes the JDK's streams and publishers of a reply once their caller has dropped them.
 *
 * <p>The connection keeps those bodies reachable, so the caller gets a view, which only it holds.
 * The JDK's own classes can have no other type than the view's in a caller's code; all other bodies
 * are left as they are.
 */
final class LazyBodies {
  private LazyBodies() {}

  @SuppressWarnings("unchecked") // A view has the only public type of the body that it stands for.
  static <T> HttpResponse<T> closedIfDropped(HttpResponse<T> reply) {
    Object view =
        switch (reply.body()) {
          case InputStream bytes when isOf(HttpClient.class, bytes) -> new Bytes(bytes);
          case Stream<?> lines when isOf(Stream.class, lines) -> Lines.of(lines);
          case Flow.Publisher<?> items when isOf(HttpClient.class, items) -> new Items<>(items);
          case null, default -> null;
        };
    return view == null ? reply : new CopiedResponse<>(reply, reply.request(), (T) view);
  }

  private static boolean isOf(Class<?> ofModule, Object body) {
    return body.getClass().getModule().equals(ofModule.getModule());
  }

  private static final class Bytes extends InputStream {
    private final InputStream body;

    Bytes(InputStream body) {
      this.body = body;
      var unused = Collected.closes(this, () -> closeUnchecked(body));
    }

    private static void closeUnchecked(InputStream body) {
      try {
        body.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    @Override
    public int read() throws IOException {
      try {
        return body.read();
      } finally {
        Reference.reachabilityFence(this);
      }
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      try {
        return body.read(bytes, offset, length);
      } finally {
        Reference.reachabilityFence(this);
      }
    }

    @Override
    public int available() throws IOException {
      return body.available();
    }

    @Override
    public void close() throws IOException {
      body.close();
    }
  }

  private static final class Lines<E> extends Spliterators.AbstractSpliterator<E> {
    private final Spliterator<E> source;

    private Lines(Spliterator<E> source) {
      super(Long.MAX_VALUE, ORDERED);
      this.source = source;
    }

    static <E> Stream<E> of(Stream<E> body) {
      var view = new Lines<>(body.spliterator());
      return StreamSupport.stream(view, body.isParallel())
          .onClose(Collected.closes(view, body::close)::clean);
    }

    @Override
    public boolean tryAdvance(Consumer<? super E> action) {
      try {
        return source.tryAdvance(action);
      } finally {
        Reference.reachabilityFence(this);
      }
    }
  }

  /** The JDK's publisher takes one subscriber, so the cancel does nothing if it has had one. */
  private static final class Items<E> implements Flow.Publisher<E> {
    private final Flow.Publisher<E> body;

    Items(Flow.Publisher<E> body) {
      this.body = body;
      var unused = Collected.closes(this, () -> body.subscribe(new Canceller()));
    }

    @Override
    public void subscribe(Flow.Subscriber<? super E> subscriber) {
      try {
        body.subscribe(subscriber);
      } finally {
        Reference.reachabilityFence(this);
      }
    }
  }

  private static final class Canceller implements Flow.Subscriber<Object> {
    @Override
    public void onSubscribe(Flow.Subscription subscription) {
      subscription.cancel();
    }

    @Override
    public void onNext(@Nullable Object item) {}

    @Override
    public void onError(Throwable failure) {}

    @Override
    public void onComplete() {}
  }
}
