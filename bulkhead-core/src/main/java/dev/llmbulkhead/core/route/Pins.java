package dev.llmbulkhead.core.route;

import dev.llmbulkhead.request.StateId;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Which deployment has each piece of state, by a digest of its id. The longest unused go first. */
final class Pins {
  private static final int MOST = 250_000;

  private final LinkedHashMap<Long, String> deployments = new LinkedHashMap<>(4, 0.75f, true);

  static long[] keysOf(List<StateId> states) {
    return states.stream()
        .mapToLong(
            state ->
                UUID.nameUUIDFromBytes(state.id().getBytes(StandardCharsets.UTF_8))
                    .getMostSignificantBits())
        .toArray();
  }

  void put(long[] keys, String deployment) {
    for (long key : keys) {
      deployments.put(key, deployment);
      if (deployments.size() > MOST) {
        deployments.pollFirstEntry();
      }
    }
  }

  /** Returns the deployment of the first of these that is known, if any is. */
  @Nullable String find(long[] keys) {
    String found = null;
    for (long key : keys) {
      String deployment = deployments.get(key);
      found = found != null ? found : deployment;
    }
    return found;
  }
}
