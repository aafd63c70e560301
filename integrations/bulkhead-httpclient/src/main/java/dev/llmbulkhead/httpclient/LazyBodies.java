package dev.llmbulkhead.httpclient;

import dev.llmbulkhead.http.adapter.Collected;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.net.http.HttpClient;
import java.net.http.HttpResponse;
import java.util.Objects;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/**
 * Hangs up on a reply once its caller has dropped the stream or publisher of its body.
 *
 * <p>The connection keeps the JDK's own bodies reachable, so the caller gets a view, which only it
 * holds. Those classes can have no other type than the view's in a caller's code. A closeable body
 * of any other class, such as a mapped stream, is instead kept from the connection.
 */
final class LazyBodies {
  private LazyBodies() {}

  /** Returns what the JDK is to take for a body, until {@link #closedIfDropped} undoes that. */
  @SuppressWarnings("unchecked") // The JDK only carries a body.
  static <T extends @Nullable Object> T forTheJdk(T body) {
    return body instanceof AutoCloseable && !isOf(HttpClient.class, body) && !isJdkStream(body)
        ? (T) new Handover(new AtomicReference<>(body))
        : body;
  }

  @SuppressWarnings("unchecked") // A view has the only public type of the body that it stands for.
  static <T> HttpResponse<T> closedIfDropped(HttpResponse<T> reply, Runnable hangUp) {
    Object view =
        switch (reply.body()) {
          case Handover handover -> watched(handover.take(), hangUp);
          case InputStream bytes when isOf(HttpClient.class, bytes) ->
              watched(new Bytes(bytes), hangUp);
          case Stream<?> lines when isJdkStream(lines) -> Lines.of(lines, hangUp);
          case Flow.Publisher<?> items when isOf(HttpClient.class, items) ->
              new Items<>(items, hangUp);
          case null, default -> null;
        };
    return view == null ? reply : new CopiedResponse<>(reply, reply.request(), (T) view);
  }

  private static <V> V watched(V view, Runnable hangUp) {
    var unused = Collected.closes(view, hangUp);
    return view;
  }

  private static boolean isJdkStream(Object body) {
    return body instanceof Stream<?> && isOf(Stream.class, body);
  }

  private static boolean isOf(Class<?> ofModule, Object body) {
    return body.getClass().getModule().equals(ofModule.getModule());
  }

  private record Handover(AtomicReference<@Nullable Object> body) {
    Object take() {
      return Objects.requireNonNull(body.getAndSet(null));
    }
  }

  private static final class Bytes extends InputStream {
    private final InputStream body;

    Bytes(InputStream body) {
      this.body = body;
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

    static <E> Stream<E> of(Stream<E> body, Runnable hangUp) {
      var view = new Lines<>(body.spliterator());
      return StreamSupport.stream(watched(view, hangUp), body.isParallel()).onClose(body::close);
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

  /** Once it has a subscriber, that one ends the reply. */
  private static final class Items<E> implements Flow.Publisher<E> {
    private final Flow.Publisher<E> body;
    private final AtomicBoolean subscribed = new AtomicBoolean();

    Items(Flow.Publisher<E> body, Runnable hangUp) {
      this.body = body;
      var unused = Collected.closes(this, unless(subscribed, hangUp));
    }

    private static Runnable unless(AtomicBoolean subscribed, Runnable hangUp) {
      return () -> {
        if (!subscribed.get()) {
          hangUp.run();
        }
      };
    }

    @Override
    public void subscribe(Flow.Subscriber<? super E> subscriber) {
      subscribed.set(true);
      try {
        body.subscribe(subscriber);
      } finally {
        Reference.reachabilityFence(this);
      }
    }
  }
}
