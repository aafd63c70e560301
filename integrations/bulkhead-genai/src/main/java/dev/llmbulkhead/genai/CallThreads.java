package dev.llmbulkhead.genai;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import okhttp3.Dispatcher;
import okhttp3.Interceptor;
import okhttp3.Response;

/**
 * Moves the SDK's limit on asynchronous calls, five by default, beneath the bulkhead. Above it,
 * those that wait would hide all the others from the bulkhead's queue.
 *
 * <p>Each such call waits on a virtual thread. Its I/O stays on the SDK's own threads, since OkHttp
 * blocks inside {@code synchronized}, which pins a virtual thread on Java 21.
 */
final class CallThreads {
  private static final ThreadLocal<Boolean> ENQUEUED = ThreadLocal.withInitial(() -> false);

  private final Dispatcher sdks;
  private final Semaphore connections;

  CallThreads(Dispatcher sdks) {
    this.sdks = sdks;
    this.connections =
        new Semaphore(Math.min(sdks.getMaxRequests(), sdks.getMaxRequestsPerHost()), true);
  }

  /** Returns a dispatcher that starts every call at once. Closing the client shuts it down. */
  Dispatcher forWaiting() {
    var pool =
        new ThreadPoolExecutor(
            0,
            Integer.MAX_VALUE,
            0,
            SECONDS,
            new SynchronousQueue<>(),
            Thread.ofVirtual().factory()) {
          @Override
          protected void beforeExecute(Thread thread, Runnable call) {
            ENQUEUED.set(true);
          }

          @Override
          protected void terminated() {
            sdks.executorService().shutdown();
          }
        };
    var dispatcher = new Dispatcher(pool);
    dispatcher.setMaxRequests(Integer.MAX_VALUE);
    dispatcher.setMaxRequestsPerHost(Integer.MAX_VALUE);
    return dispatcher;
  }

  boolean isEnqueued() {
    return ENQUEUED.get();
  }

  /** The last of the interceptors. */
  Response send(Interceptor.Chain chain) throws IOException {
    if (!isEnqueued()) {
      return chain.proceed(chain.request());
    }
    connections.acquireUninterruptibly();
    try {
      return onPlatformThread(() -> chain.proceed(chain.request()));
    } finally {
      connections.release();
    }
  }

  Response onPlatformThread(Callable<Response> io) throws IOException {
    var outcome = new CompletableFuture<Object>();
    try {
      sdks.executorService().execute(() -> outcome.complete(resultOrFailure(io)));
    } catch (RejectedExecutionException e) {
      throw new IOException("executor rejected", e);
    }
    return switch (outcome.join()) {
      case Response reply -> reply;
      case IOException failure -> throw failure;
      case Object other -> throw new IOException((Throwable) other);
    };
  }

  private static Object resultOrFailure(Callable<Response> io) {
    try {
      return io.call();
    } catch (Throwable thrown) {
      return thrown;
    }
  }
}
