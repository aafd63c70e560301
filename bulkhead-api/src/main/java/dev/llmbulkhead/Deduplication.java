package dev.llmbulkhead;

import dev.llmbulkhead.request.LlmRequest;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * How a bulkhead lets identical calls share one result. It is immutable.
 *
 * <p>The callback is not part of the key, so call sites that make different things of one request
 * need different {@linkplain CallOptions#withDedupScope scopes}. Callers that give no tenant or
 * scope all share with each other.
 */
public final class Deduplication {
  private static final Deduplication DEFAULTS = new Deduplication(null, null);

  private final @Nullable Function<? super LlmRequest, String> key;
  private final @Nullable UnaryOperator<@Nullable Object> shareResult;

  private Deduplication(
      @Nullable Function<? super LlmRequest, String> key,
      @Nullable UnaryOperator<@Nullable Object> shareResult) {
    this.key = key;
    this.shareResult = shareResult;
  }

  /** Keys on the whole request, and gives followers the leader's own result. */
  public static Deduplication defaults() {
    return DEFAULTS;
  }

  /**
   * Returns a copy that keys on {@code key} instead of the whole request. An empty key or a throw
   * opts that request out. Only a digest of the key is stored.
   */
  public Deduplication withKey(Function<? super LlmRequest, String> key) {
    return new Deduplication(Objects.requireNonNull(key, "key"), shareResult);
  }

  /**
   * Returns a copy that gives each follower its own value, of the same type as the leader's result.
   * The function runs once for each follower, before the leader's {@code run} returns; if it
   * throws, only that follower fails. Without it, a result that can be consumed only once gives
   * followers {@link RejectReason#UNSHAREABLE_RESULT}.
   */
  public Deduplication withShareResult(UnaryOperator<@Nullable Object> shareResult) {
    return new Deduplication(key, Objects.requireNonNull(shareResult, "shareResult"));
  }

  /** Returns the custom key function, if any. */
  public Optional<Function<? super LlmRequest, String>> key() {
    return Optional.ofNullable(key);
  }

  /** Returns the function that copies a result for a follower, if any. */
  public Optional<UnaryOperator<@Nullable Object>> shareResult() {
    return Optional.ofNullable(shareResult);
  }
}
