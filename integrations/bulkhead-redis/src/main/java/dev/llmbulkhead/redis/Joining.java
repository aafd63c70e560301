package dev.llmbulkhead.redis;

import dev.llmbulkhead.shared.QuotaCost;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** What a replica says of itself when it joins or leaves. See {@code recovery.lua}. */
final class Joining {
  private Joining() {}

  /**
   * Returns it as JSON.
   *
   * @param last the server's last reply, if there was one
   * @param share null if the replica is in step
   */
  static byte[] write(
      long lease, QuotaCost spent, @Nullable Reply last, @Nullable Share share, long now) {
    ObjectNode root =
        Json.object()
            .put("lease", lease / 1_000)
            .put("generation", last == null ? 0 : last.generation)
            .put("replicas", last == null ? 0 : last.replicas)
            .put("reset_at", last == null ? 0 : last.resetAt)
            .put("told_at", last == null ? 0 : last.lastPauseAt)
            .put("alone_for", share == null ? 0 : share.age(now) / 1_000);
    add(spent, root.putArray("spent"));
    add(share == null ? spent : share.heard, root.putArray("heard"));
    ObjectNode owed = root.putObject("owed");
    ObjectNode known = root.putObject("known");
    if (share != null) {
      share.owed(now).forEach(owed::put);
      share
          .toRestore(now)
          .forEach(
              (name, charges) -> {
                ArrayNode pairs = known.putArray(name);
                charges.forEach(each -> pairs.addArray().add(each.age() / 1_000).add(each.sum()));
              });
    }
    return Json.write(root);
  }

  private static void add(QuotaCost cost, ArrayNode figures) {
    Exchange.METERS.forEach(meter -> figures.add(cost.on(meter)));
  }
}
