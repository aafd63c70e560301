package dev.llmbulkhead.benchmarks.quota;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What stands in front of a provider's own quota, and may answer in its place. */
interface Front {
  Front NONE = (_, _) -> null;

  /** Returns an error, or the head to send with the success, or null to leave the reply alone. */
  Link.@Nullable Reply answer(Job job, long now);

  /** Notes that a call which it let through has ended. */
  default void ended() {}

  /** Returns a reply with no body, and headers given as names and values in turn. */
  static Link.Reply reply(int status, Object... headers) {
    Map<String, List<String>> byName = new HashMap<>();
    for (int i = 0; i < headers.length; i += 2) {
      byName.put(headers[i].toString(), List.of(headers[i + 1].toString()));
    }
    return new Link.Reply(status, byName, "");
  }
}
