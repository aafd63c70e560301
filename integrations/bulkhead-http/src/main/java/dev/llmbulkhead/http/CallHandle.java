package dev.llmbulkhead.http;

import dev.llmbulkhead.Registration;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Cancels calls whose client would not pass a cancel on; get one from {@link Caller#openHandle}.
 *
 * <p>A call goes by the handle if it carries its {@link #headers}, or is made as its {@link
 * #caller}. Closing the handle withdraws those that wait, cuts off those that run, and fails later
 * ones, all with a {@link java.util.concurrent.CancellationException} or the client's I/O error. A
 * handle stays in memory until it is closed.
 *
 * <p>A handle breaks into a blocking send by interrupting it, except OkHttp's, which it cancels.
 * That does not end a send of the SDKs on OkHttp or Apache on a platform thread, and nothing ends
 * an asynchronous call of anthropic-java, or any call of openai-java before 4.9. Such a call is cut
 * off, and releases, when its reply's headers arrive or its client's own timeout passes.
 */
public final class CallHandle implements AutoCloseable {
  private static final Map<String, CallHandle> OPEN = new ConcurrentHashMap<>();

  private final String id = UUID.randomUUID().toString();
  private final Caller opener;
  private final Set<Runnable> onClose = ConcurrentHashMap.newKeySet();

  private CallHandle(Caller opener) {
    this.opener = opener;
  }

  static CallHandle open(Caller caller) {
    var handle = new CallHandle(caller);
    OPEN.put(handle.id, handle);
    return handle;
  }

  /** Returns the handle with this id. One that is not known any more has been closed. */
  static CallHandle named(String id) {
    CallHandle open = OPEN.get(id);
    return open != null ? open : new CallHandle(Caller.anonymous());
  }

  /** Returns the caller that opened this handle, going by it. */
  public Caller caller() {
    return Caller.of(opener.context().withAttachment(this));
  }

  /** Returns the one header that names this handle, and so its caller, inside this process. */
  public Map<String, String> headers() {
    return Map.of(ReservedHeaders.HANDLE, HeaderSeal.sealed(ReservedHeaders.HANDLE, id));
  }

  /** Returns whether the handle has been closed. */
  public boolean isClosed() {
    return !OPEN.containsKey(id);
  }

  /** Runs {@code action} once, when the handle is closed, or now if it already is. */
  public Registration onClose(Runnable action) {
    onClose.add(action);
    if (isClosed()) {
      runActions();
    }
    return () -> onClose.remove(action);
  }

  /** Cancels this handle's calls that have not ended. Closing again does nothing. */
  @Override
  public void close() {
    OPEN.remove(id);
    runActions();
  }

  private void runActions() {
    for (Runnable action : Set.copyOf(onClose)) {
      if (onClose.remove(action)) {
        action.run();
      }
    }
  }
}
