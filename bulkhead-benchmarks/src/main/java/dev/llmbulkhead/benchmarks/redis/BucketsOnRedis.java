package dev.llmbulkhead.benchmarks.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.bucket4j.distributed.proxy.ClientSideConfig;
import io.github.bucket4j.distributed.proxy.generic.compare_and_swap.AbstractCompareAndSwapBasedProxyManager;
import io.github.bucket4j.distributed.proxy.generic.compare_and_swap.AsyncCompareAndSwapOperation;
import io.github.bucket4j.distributed.proxy.generic.compare_and_swap.CompareAndSwapOperation;
import io.github.bucket4j.distributed.remote.RemoteBucketState;
import io.lettuce.core.RedisClient;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.async.RedisAsyncCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Bucket4j's distributed buckets on one Lettuce connection. Like Bucket4j's own Redis modules, it
 * gets a bucket's state and then swaps it in a script.
 */
final class BucketsOnRedis extends AbstractCompareAndSwapBasedProxyManager<byte[]> {
  private static final String SWAP =
      """
      if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
      redis.call('SET', KEYS[1], ARGV[2], 'EX', '86400')
      return 1
      """;

  private final RedisAsyncCommands<byte[], byte[]> redis;
  private final String digest;

  BucketsOnRedis(RedisClient client) {
    super(ClientSideConfig.getDefault());
    redis = client.connect(ByteArrayCodec.INSTANCE).async();
    digest = redis.scriptLoad(SWAP.getBytes(UTF_8)).toCompletableFuture().join();
  }

  @Override
  protected AsyncCompareAndSwapOperation beginAsyncCompareAndSwapOperation(byte[] key) {
    return new AsyncCompareAndSwapOperation() {
      @Override
      public CompletableFuture<Optional<byte[]>> getStateData(Optional<Long> timeout) {
        return redis.get(key).toCompletableFuture().thenApply(Optional::ofNullable);
      }

      @Override
      public CompletableFuture<Boolean> compareAndSwap(
          byte[] old, byte[] next, RemoteBucketState state, Optional<Long> timeout) {
        byte[] expected = old == null ? new byte[0] : old;
        return redis
            .<Boolean>evalsha(digest, ScriptOutputType.BOOLEAN, new byte[][] {key}, expected, next)
            .toCompletableFuture();
      }
    };
  }

  @Override
  protected CompareAndSwapOperation beginCompareAndSwapOperation(byte[] key) {
    throw new UnsupportedOperationException("Only asynchronous buckets are measured");
  }

  @Override
  protected CompletableFuture<Void> removeAsync(byte[] key) {
    return redis.del(key).toCompletableFuture().thenRun(() -> {});
  }

  @Override
  public void removeProxy(byte[] key) {
    removeAsync(key).join();
  }

  @Override
  public boolean isAsyncModeSupported() {
    return true;
  }
}
