package dev.llmbulkhead.http.adapter;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A transport for clients whose reply is a head and a stream of bytes that must be closed. It
 * watches, shares, cuts off and releases such replies.
 *
 * @param <R> the client's reply
 * @param <E> the client's checked exception
 */
public abstract class StreamTransport<R, E extends Exception>
    implements Transport<R, StreamTransport.Fetched<R>, E> {

  /** A reply's head, the bytes that came, and the failure that cut them short, if any. */
  public static final class Fetched<R> {
    private final R head;
    private final byte[] body;
    private final @Nullable IOException failure;

    private Fetched(R head, byte[] body, @Nullable IOException failure) {
      this.head = head;
      this.body = body;
      this.failure = failure;
    }
  }

  /** For adapters. */
  protected StreamTransport() {}

  /** Returns the reply's status. */
  protected abstract int status(R reply);

  /** Returns the reply's headers. */
  protected abstract Map<String, List<String>> headers(R reply);

  /** Returns the reply's body. */
  protected abstract InputStream body(R reply);

  /** Closes the reply and its connection. */
  protected abstract void close(R reply);

  /** Closes a reply that has not been read to its end, where {@link #close} would read on. */
  protected void hangUp(R reply) {
    close(reply);
  }

  /** Returns a body that fails when it is read, for a client that cannot give one. */
  protected static InputStream failingBody(IOException failure) {
    return new ReplayedBody(new byte[0], failure);
  }

  /** Returns what makes {@link #pass} on another thread throw, or null to try an interrupt. */
  protected @Nullable Runnable sendBreaker() {
    return null;
  }

  /** Returns what makes a read of the body on another thread return, or null if nothing can. */
  protected @Nullable Runnable readBreaker(R reply) {
    return null;
  }

  /** Returns a reply with this one's head, that reads {@code body} and closes only that. */
  protected abstract R withBody(R reply, InputStream body);

  @Override
  public final R send(Attempt attempt) throws E {
    return watched(open(attempt), attempt);
  }

  @Override
  public final CompletableFuture<R> sendAsync(Attempt attempt) {
    return startAsync(attempt).thenApply(reply -> watched(reply, attempt));
  }

  @Override
  public final HeldReply<R, E> hold(Attempt attempt) throws E {
    R reply = open(attempt);
    return held(reply, watch(reply, attempt), attempt);
  }

  /** Reading ahead blocks, which the client's own thread must not. */
  @Override
  public final CompletableFuture<HeldReply<R, E>> holdAsync(Attempt attempt) {
    return startAsync(attempt)
        .thenCompose(
            reply -> {
              WatchedBody body = watch(reply, attempt);
              Executor where =
                  attempt.holdsBack() ? ClientThreads.builderFor(head())::start : Runnable::run;
              return CompletableFuture.supplyAsync(() -> held(reply, body, attempt), where);
            });
  }

  private CompletableFuture<R> startAsync(Attempt attempt) {
    CompletableFuture<R> inFlight = passAsync();
    attempt.onCancel(() -> abort(inFlight));
    return inFlight;
  }

  private HeldReply<R, E> held(R reply, WatchedBody body, Attempt attempt) {
    InputStream whole = attempt.holdsBack() ? ReplayedBody.readingAhead(body, attempt) : body;
    return () -> withBody(reply, whole);
  }

  @Override
  public final Fetched<R> fetch(Attempt attempt) throws E {
    return ClientThreads.<Fetched<R>, E>callUnpinned(head(), () -> readWhole(attempt));
  }

  @Override
  public final Optional<IOException> failureOf(Fetched<R> fetched) {
    return Optional.ofNullable(fetched.failure);
  }

  private Fetched<R> readWhole(Attempt attempt) throws E {
    R reply = open(attempt);
    var bytes = new ByteArrayOutputStream();
    try (InputStream body = watch(reply, attempt)) {
      body.transferTo(bytes);
      return new Fetched<>(reply, bytes.toByteArray(), null);
    } catch (IOException e) {
      return new Fetched<>(reply, bytes.toByteArray(), e);
    }
  }

  @Override
  public final R replay(Fetched<R> fetched) {
    return withBody(fetched.head, new ReplayedBody(fetched.body, fetched.failure));
  }

  private R open(Attempt attempt) throws E {
    Runnable breakSend = sendBreaker();
    if (breakSend == null) {
      return attempt.<R, E>sendInterruptibly(this::pass, () -> {});
    }
    attempt.onCancel(breakSend);
    attempt.expectBytes();
    return pass();
  }

  private void end(R reply, Attempt attempt) {
    if (attempt.wasReadWhole()) {
      close(reply);
    } else {
      hangUp(reply);
    }
  }

  private R watched(R reply, Attempt attempt) {
    return withBody(reply, watch(reply, attempt));
  }

  private WatchedBody watch(R reply, Attempt attempt) {
    try {
      int status = status(reply);
      Map<String, List<String>> headers = headers(reply);
      attempt.opened(status, headers);
      InputStream body = body(reply);
      Runnable breakRead = readBreaker(reply);
      if (breakRead == null) {
        var interruptible = new InterruptibleBody(body, !ClientThreads.mayPin(head(), headers));
        body = interruptible;
        breakRead = interruptible::breakRead;
      }
      var connection = new Connection(() -> end(reply, attempt), breakRead);
      return new WatchedBody(body, connection, attempt, head(), status >= 400);
    } catch (Throwable thrown) {
      close(reply);
      throw thrown;
    }
  }
}
