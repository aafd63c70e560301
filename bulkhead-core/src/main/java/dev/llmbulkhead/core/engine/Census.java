package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.core.report.Explanation;
import dev.llmbulkhead.core.report.Traffic;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Counts the waiters by tenant, for an operator who asks. */
final class Census {
  private Census() {}

  private record Owner(@Nullable String tenant, @Nullable String admissionClass) {}

  private static final class Group {
    final Wait oldest;
    int calls;

    Group(Wait oldest) {
      this.oldest = oldest;
    }
  }

  /** Returns the group of the oldest waiter, and then the largest others. */
  static List<Traffic.Waiting> of(Iterable<Wait> waits, Rejections rejections, long now) {
    Map<Owner, Group> groups = new LinkedHashMap<>();
    for (Wait wait : waits) {
      if (wait.queued) {
        var owner = new Owner(wait.ticket.tenantName(), wait.ticket.account().name());
        groups.computeIfAbsent(owner, first -> new Group(wait)).calls++;
      }
    }
    Stream<Group> largest =
        groups.values().stream().skip(1).sorted(Comparator.comparingInt(group -> -group.calls));
    return Stream.concat(groups.values().stream().limit(1), largest)
        .limit(Explanation.NAMED)
        .map(
            group ->
                new Traffic.Waiting(
                    group.oldest.ticket.tenantName(),
                    group.oldest.ticket.account().name(),
                    group.calls,
                    now - group.oldest.since,
                    rejections.limitOf(group.oldest)))
        .toList();
  }
}
