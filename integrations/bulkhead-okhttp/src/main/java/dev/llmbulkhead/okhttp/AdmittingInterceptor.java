package dev.llmbulkhead.okhttp;

import static java.util.Objects.requireNonNullElse;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.RefusalMarks;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.concurrent.CancellationException;
import okhttp3.Interceptor;
import okhttp3.MediaType;
import okhttp3.Protocol;
import okhttp3.Request;
import okhttp3.Response;
import okhttp3.ResponseBody;

/** Takes each call through an admitter, and answers in OkHttp's terms. */
record AdmittingInterceptor(RequestAdmitter admitter, Heads heads) implements Interceptor {
  /** On an enqueued call, an unchecked exception would reach the thread's uncaught handler. */
  @Override
  public Response intercept(Chain chain) throws IOException {
    try {
      Caller caller = requireNonNullElse(chain.request().tag(Caller.class), Caller.anonymous());
      return caller.<Response, IOException>call(
          () -> admitter.send(new OkHttpTransport(chain, heads.of(chain.request()))));
    } catch (BulkheadRejectedException e) {
      if (e.reason() == RejectReason.ABORTED) {
        throw stopped(e);
      }
      return refusal(chain.request(), e.rejection());
    } catch (CancellationException e) {
      throw stopped(e);
    } catch (IllegalArgumentException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  /** The types and messages are OkHttp's own. */
  private static IOException stopped(RuntimeException cause) {
    IOException failure =
        Thread.currentThread().isInterrupted()
            ? new InterruptedIOException("interrupted")
            : new IOException("Canceled");
    failure.initCause(cause);
    return failure;
  }

  private static Response refusal(Request request, Rejection rejection) {
    String json = "application/json";
    Response.Builder reply =
        new Response.Builder()
            .request(request.newBuilder().tag(Rejection.class, rejection).build())
            .protocol(Protocol.HTTP_1_1)
            .code(429)
            .message("Too Many Requests")
            .header("content-type", json)
            .header("x-should-retry", "false")
            .body(ResponseBody.create(RefusalMarks.errorBody(rejection), MediaType.get(json)));
    rejection
        .retryAfter()
        .map(wait -> wait.plusNanos(999_999_999).toSeconds())
        .ifPresent(seconds -> reply.header("retry-after", Long.toString(seconds)));
    return reply.build();
  }
}
