package dev.llmbulkhead.dedup;

import dev.llmbulkhead.request.LlmRequest;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * What makes two calls the same call: a SHA-256 digest, and none of the text behind it.
 *
 * <p>Partitions, such as scope, class, tenant and mode, keep equal requests apart. They count by
 * position, and null differs from every string.
 */
public final class RequestKey {
  private static final int WHOLE_REQUEST = 0;
  private static final int CUSTOM = 1;

  private final byte[] digest;

  private RequestKey(Digester digester) {
    digest = digester.finish();
  }

  /** Returns the key of the whole request, or null if it holds something that cannot be keyed. */
  public static @Nullable RequestKey of(LlmRequest request, @Nullable String... partitions) {
    Digester digester = start(WHOLE_REQUEST, partitions);
    return new RequestEncoder(digester).request(request) ? new RequestKey(digester) : null;
  }

  /** Returns the key for what a user's key function gave. It never equals a whole request's key. */
  public static RequestKey ofCustom(String key, @Nullable String... partitions) {
    Digester digester = start(CUSTOM, partitions);
    digester.text(key);
    return new RequestKey(digester);
  }

  private static Digester start(int kind, @Nullable String[] partitions) {
    Digester digester = new Digester();
    digester.number(kind);
    digester.number(partitions.length);
    for (String partition : partitions) {
      digester.text(partition);
    }
    return digester;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof RequestKey that && Arrays.equals(digest, that.digest);
  }

  @Override
  public int hashCode() {
    return ByteBuffer.wrap(digest).getInt();
  }

  /** Shows no part of the digest, which would let a reader of logs confirm a guessed prompt. */
  @Override
  public String toString() {
    return "RequestKey";
  }
}
