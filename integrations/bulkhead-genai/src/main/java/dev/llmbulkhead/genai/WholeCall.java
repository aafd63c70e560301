package dev.llmbulkhead.genai;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.wire.Endpoint;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import okhttp3.Call;
import okhttp3.EventListener;
import okhttp3.Interceptor;
import okhttp3.Request;
import okhttp3.Response;
import okhttp3.ResponseBody;
import okio.Buffer;
import okio.ForwardingSource;
import okio.Okio;
import okio.Source;

/** Runs all the attempts of a call as its caller, outside the SDK's retrier. */
final class WholeCall implements Interceptor {
  private final Map<Call, Caller> callers = Collections.synchronizedMap(new WeakHashMap<>());
  private final HttpBulkhead bulkhead;
  private final CallThreads threads;

  WholeCall(HttpBulkhead bulkhead, CallThreads threads) {
    this.bulkhead = bulkhead;
    this.threads = threads;
  }

  /** The factory of listeners is OkHttp's only hook on the thread that makes a call. */
  EventListener.Factory notingCallers(EventListener.Factory listeners) {
    return call -> {
      Caller caller = bulkhead.currentCaller();
      callers.put(call, caller);
      CallersApiClient.made(call, caller);
      return listeners.create(call);
    };
  }

  @Override
  public Response intercept(Chain chain) throws IOException {
    Caller caller = Objects.requireNonNullElseGet(callers.remove(chain.call()), Caller::current);
    Endpoint endpoint =
        Endpoint.of(chain.request().method(), chain.request().url().uri()).orElse(null);
    if (endpoint == null) {
      return chain.proceed(chain.request());
    }
    try {
      boolean enqueued = threads.isEnqueued();
      Response reply = proceed(chain, enqueued ? waitingFinitely(caller, endpoint) : caller);
      if (chain.request().url().encodedPath().contains(":stream")) {
        return closedByAFailedRead(reply);
      }
      return enqueued ? buffered(reply) : reply;
    } catch (OneAttempt.NotSent e) {
      // On an enqueued call, an unchecked exception would reach the thread's uncaught handler.
      if (!threads.isEnqueued() && e.failure.getCause() instanceof BulkheadRejectedException no) {
        throw no;
      }
      throw e.failure;
    }
  }

  private static Response proceed(Chain chain, Caller caller) throws IOException {
    Request request = chain.request();
    return caller.<Response, IOException>call(() -> chain.proceed(request));
  }

  /** Nothing tells of a future that its caller has only dropped, so it must not wait for ever. */
  private Caller waitingFinitely(Caller caller, Endpoint endpoint) {
    boolean bounded =
        bulkhead.defaults().timeout().isPresent()
            || endpoint
                .model()
                .flatMap(bulkhead::bulkheadFor)
                .flatMap(LlmBulkhead::queueTimeout)
                .isPresent();
    return bounded ? caller : caller.orElse(Caller.anonymous().withTimeout(bulkhead.longestWait()));
  }

  /**
   * Older versions read a stream's first event before they give it to anyone who could close it.
   */
  private static Response closedByAFailedRead(Response reply) {
    ResponseBody body = Objects.requireNonNull(reply.body());
    Source source =
        new ForwardingSource(body.source()) {
          @Override
          public long read(Buffer sink, long count) throws IOException {
            try {
              return super.read(sink, count);
            } catch (IOException e) {
              reply.close();
              throw e;
            }
          }
        };
    return reply
        .newBuilder()
        .body(ResponseBody.create(Okio.buffer(source), body.contentType(), body.contentLength()))
        .build();
  }

  /** Nobody may ever read the reply to such a future, so a plain one is read here. */
  private Response buffered(Response reply) throws IOException {
    try {
      return threads.onPlatformThread(
          () -> {
            Objects.requireNonNull(reply.body()).source().request(Long.MAX_VALUE);
            return reply;
          });
    } catch (IOException | RuntimeException e) {
      reply.close();
      throw e;
    }
  }
}
