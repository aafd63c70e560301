package dev.llmbulkhead.http;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Which bulkhead an adapted client's calls go through, and with what options. It is immutable, and
 * can serve any number of clients.
 *
 * {@snippet :
 * HttpBulkhead routes = HttpBulkhead.byModel(model -> model.endsWith("-mini") ? small : large);
 * }
 */
public final class HttpBulkhead {
  /** The vendors' SDKs give a whole request this long. */
  private static final Duration DEFAULT_LONGEST_WAIT = Duration.ofMinutes(10);

  private final Function<String, ? extends @Nullable LlmBulkhead> router;
  private final CallOptions defaults;
  private final Duration longestWait;

  private HttpBulkhead(
      Function<String, ? extends @Nullable LlmBulkhead> router,
      CallOptions defaults,
      Duration longestWait) {
    this.router = router;
    this.defaults = defaults;
    this.longestWait = longestWait;
  }

  /** Sends every call through one bulkhead. */
  public static HttpBulkhead of(LlmBulkhead bulkhead) {
    Objects.requireNonNull(bulkhead, "bulkhead");
    return byModel(_ -> bulkhead);
  }

  /**
   * Chooses a bulkhead for each call.
   *
   * @param router gets the model, or the empty string if the request shows none. If it returns
   *     null, the call is sent without admission.
   */
  public static HttpBulkhead byModel(Function<String, ? extends @Nullable LlmBulkhead> router) {
    return new HttpBulkhead(
        Objects.requireNonNull(router, "router"), CallOptions.defaults(), DEFAULT_LONGEST_WAIT);
  }

  /** Returns a copy whose calls start from these options. Their {@link Caller} overrides them. */
  public HttpBulkhead withDefaults(CallOptions options) {
    return new HttpBulkhead(router, Objects.requireNonNull(options, "options"), longestWait);
  }

  /**
   * Returns a copy with this bound on an asynchronous call's wait, for when neither the call nor
   * its bulkhead has a timeout. Clients do not pass on every cancel, and a call that nobody wants
   * must not wait for ever. The default is ten minutes.
   */
  public HttpBulkhead withLongestWait(Duration wait) {
    if (wait.isNegative()) {
      throw new IllegalArgumentException("longestWait is " + wait + ", but must not be negative");
    }
    return new HttpBulkhead(router, defaults, wait);
  }

  /** Returns the bulkhead for a model, or nothing if its calls are sent without admission. */
  public Optional<LlmBulkhead> bulkheadFor(String model) {
    return Optional.ofNullable(router.apply(model));
  }

  /** Returns the options that calls start from. */
  public CallOptions defaults() {
    return defaults;
  }

  /** Returns the bound on an asynchronous wait that has no other. */
  public Duration longestWait() {
    return longestWait;
  }
}
