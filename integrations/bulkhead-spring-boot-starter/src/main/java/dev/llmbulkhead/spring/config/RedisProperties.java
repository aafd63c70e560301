package dev.llmbulkhead.spring.config;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How shared bulkheads and the usage store use Redis. The connection is that of {@code
 * spring.data.redis}.
 *
 * @param keyPrefix What keys and channels begin with. By default, llm-bulkhead.
 * @param lease How long a replica may be silent before its holds come back. By default, 15s.
 * @param timeout How long a reply may take before the server counts as lost. By default, 500ms.
 * @param outagePolicy What a replica admits without the server. By default, its share.
 * @param assumedReplicas How many replicas one assumes if it starts without the server. By default,
 *     8.
 */
public record RedisProperties(
    @Nullable String keyPrefix,
    @Nullable Duration lease,
    @Nullable Duration timeout,
    @Nullable Outage outagePolicy,
    @Nullable Integer assumedReplicas) {

  /** The outage policies, named again since their module resolves only beside Lettuce. */
  public enum Outage {
    SHARE,
    REFUSE_ALL,
    ALLOW_ALL
  }
}
