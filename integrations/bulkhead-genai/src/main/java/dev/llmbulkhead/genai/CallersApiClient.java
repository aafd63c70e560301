package dev.llmbulkhead.genai;

import com.google.genai.ApiResponse;
import com.google.genai.HttpApiClient;
import com.google.genai.types.HttpOptions;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.ReplyFuture;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import okhttp3.Call;

/**
 * The SDK's HTTP layer, with futures that pass a cancel on and keep their caller. All that the
 * SDK's asynchronous models return is derived from these.
 */
final class CallersApiClient extends HttpApiClient {
  private record Made(Call call, Caller caller) {}

  /** The SDK shows nobody the call that it enqueues, so that is caught on its thread. */
  private static final ThreadLocal<List<Made>> CAUGHT = new ThreadLocal<>();

  /** Only for the compiler: older releases hide their constructors from us. */
  private CallersApiClient() {
    super(Optional.empty(), Optional.empty(), Optional.empty());
  }

  @Override
  public CompletableFuture<ApiResponse> asyncRequest(
      String method, String path, String json, Optional<HttpOptions> options) {
    List<Made> caught = new ArrayList<>(1);
    CAUGHT.set(caught);
    try {
      CompletableFuture<ApiResponse> reply = super.asyncRequest(method, path, json, options);
      return caught.isEmpty()
          ? reply
          : ReplyFuture.following(reply, caught.getLast().caller, caught.getLast().call::cancel);
    } finally {
      CAUGHT.remove();
    }
  }

  /** Hears of each call of the SDK, on the thread that makes it. */
  static void made(Call call, Caller caller) {
    List<Made> caught = CAUGHT.get();
    if (caught != null) {
      caught.add(new Made(call, caller));
    }
  }
}
