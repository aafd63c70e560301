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
 *
 * <p>The first of several identical calls is the leader, and the others follow it. {@code
 * runAsync}, {@code acquire}, streams and batches never deduplicate.
 *
 * <h2>The key</h2>
 *
 * <p>The default key is the whole request with every parameter, whatever the order of map keys.
 * Scope, class, tenant, mode and upstream partition it. Only a SHA-256 digest is kept.
 *
 * <p>Parameters are keyed if they are null, strings, booleans, the JDK's numbers, enums, byte
 * arrays, or lists, string-keyed maps and records of these. Anything else, such as a set, a {@code
 * String[]} or a map with integer keys, turns deduplication off for that call, as does a media
 * block with no source.
 *
 * <h2>Followers</h2>
 *
 * <table>
 * <caption>What a follower does</caption>
 * <tr><th>What happens <th>The follower
 * <tr><td>The leader returns or throws <td>Gets the same result or exception.
 * <tr><td>The leader is refused, interrupted or passes its deadline <td>Starts again within
 *     its own timeout, and one of them leads.
 * <tr><td>It is interrupted, or its own timeout passes <td>Ends its wait alone.
 * <tr><td>The bulkhead's queue timeout passes <td>Times out only while the leader is itself
 *     still queued.
 * <tr><td>It is called from inside the leader's callback, or a thread started there <td>Is
 *     admitted on its own.
 * <tr><td>The leader is queued, and the follower is nested, or has high priority and the
 *     leader has not <td>Does not wait for that leader, and asks for admission itself.
 * <tr><td>The leader began an hour ago <td>Gives it up for stuck, and starts again.
 * </table>
 *
 * <p>A leader counts as interrupted if its flag is set, or its exception's causes hold an {@code
 * InterruptedException}, a {@code ClosedByInterruptException}, or an {@code InterruptedIOException}
 * that is not a timeout.
 *
 * <h2>Results that only one can read</h2>
 *
 * <p>An {@code Iterator}, a {@code Flow.Publisher}, any {@code AutoCloseable} (input streams,
 * readers, channels, streams), and an {@code HttpResponse} whose body is one of these, give
 * followers {@code UNSHAREABLE_RESULT}. The leader is unaffected. Other objects are not looked
 * into.
 *
 * <h2>A leader that waits for its own request</h2>
 *
 * <p>A thread that already existed, such as a pool's, cannot be told from any other caller. If the
 * leader waits for an identical call there, as with a retry inside its stage, give that call {@code
 * withoutDedup()} or {@code within(call)}: otherwise it follows the leader, and each waits for the
 * other until that hour has passed.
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
