package dev.llmbulkhead.http.adapter;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;

/**
 * Tells whether the opaque tokens that one client sends to one host are one account's, refreshed.
 * Such tokens replace each other for good, whereas the keys of a pool or of a gateway's users come
 * back.
 */
final class Rotation {
  /** Three replacements are enough. */
  private static final int CONVINCING = 12;

  private static final int REPLACEMENT = 4;

  /** This is also how an application fails over to its next key, so it says little. */
  private static final int REPLACEMENT_AFTER_A_429 = 1;

  private static final int REMEMBERED = 1024;

  /** Digests of tokens, the latest last. */
  private final SequencedSet<String> seen = new LinkedHashSet<>();

  private int evidence;
  private boolean throttled;
  private boolean severalKeys;

  /** Notes a request's token, and says whether it is one of a series. */
  synchronized boolean continuesWith(String token) {
    if (severalKeys) {
      return false;
    }
    String digest = Digest.of(List.of(token));
    if (seen.add(digest)) {
      int weight = throttled ? REPLACEMENT_AFTER_A_429 : REPLACEMENT;
      evidence = seen.size() == 1 ? 0 : Math.min(CONVINCING, evidence + weight);
      throttled = false;
      if (seen.size() > REMEMBERED) {
        seen.removeFirst();
      }
    } else if (seen.reversed().stream().limit(2).noneMatch(digest::equals)) {
      // Only the one before the latest may still be on its way, from another thread.
      severalKeys = true;
      seen.clear();
    }
    return !severalKeys && evidence == CONVINCING;
  }

  synchronized void throttled() {
    throttled = true;
  }
}
