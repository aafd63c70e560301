package dev.llmbulkhead.genai;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import java.io.IOException;
import java.util.concurrent.CancellationException;
import okhttp3.Interceptor;
import okhttp3.Response;

/** Admits each attempt, inside the SDK's retrier. */
final class OneAttempt implements Interceptor {
  /** Carries a failure past the retrier, which would repeat any 429 or {@link IOException}. */
  static final class NotSent extends RuntimeException {
    private static final long serialVersionUID = 1;

    final IOException failure;

    NotSent(IOException failure) {
      super(null, failure, false, false);
      this.failure = failure;
    }
  }

  private final Interceptor admitting;

  OneAttempt(Interceptor admitting) {
    this.admitting = admitting;
  }

  @Override
  public Response intercept(Chain chain) throws IOException {
    Response reply;
    try {
      reply = admitting.intercept(chain);
    } catch (IOException e) {
      Throwable cause = e.getCause();
      if (chain.call().isCanceled()
          || cause instanceof BulkheadRejectedException
          || cause instanceof CancellationException
          || cause instanceof IllegalArgumentException) {
        throw new NotSent(e);
      }
      throw e;
    }
    Rejection rejection = BulkheadOkHttp.rejectionOf(reply).orElse(null);
    if (rejection != null) {
      reply.close();
      throw new NotSent(new IOException(new BulkheadRejectedException(rejection)));
    }
    return reply;
  }
}
