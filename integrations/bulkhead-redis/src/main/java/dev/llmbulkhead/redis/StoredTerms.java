package dev.llmbulkhead.redis;

import dev.llmbulkhead.shared.SharedTerms;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The terms as the server keeps them.
 *
 * @param origin null if release 0.1.0 wrote them, or a replica that had not met the server yet
 */
record StoredTerms(SharedTerms terms, @Nullable Origin origin) {
  /**
   * The configuration that the limits began as, before any operator changed them.
   *
   * @param configuration its {@link Configuration#id}
   * @param initialRevision the revision that it was built with
   * @param firstSeen the server's time at which it, and those before it, were first deployed
   */
  record Origin(String configuration, long initialRevision, Map<String, Long> firstSeen) {}

  long revision() {
    return terms.limits().revision();
  }
}
