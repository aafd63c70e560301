package dev.llmbulkhead.redis;

import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Format v1 of an account, which {@code usage-accounts.lua} describes. */
final class StoredAccount {
  /** A replica's id, and the number of its lease. */
  private static final int OWNER_BYTES = 24;

  /** Until when a count is kept, and the sum of its slices. */
  private static final int SUMMARY_BYTES = 20;

  private static final int SLICE_BYTES = 16;

  /** How the names of the notes of {@code usage-recovery.lua} begin. */
  private static final String NOTES = "~!=";

  private static final String NOTE_OF_RESET = "!";

  private StoredAccount() {}

  /**
   * A tenant's own limits.
   *
   * @param stored the server's very bytes, by which it checks a guess
   */
  record OwnLimits(String stored, Map<Counter, Long> limits) {
    static final OwnLimits NONE = new OwnLimits("", Map.of());

    static OwnLimits read(ByteBuffer in) {
      String stored = Packer.text(in.duplicate().order(in.order()));
      var limits = new HashMap<Counter, Long>();
      for (ByteBuffer scopes = Packer.part(in); scopes.hasRemaining(); ) {
        Packer.part(scopes);
        for (String line : Packer.text(scopes).split("\n", -1)) {
          String[] words = line.split(" ", 2);
          limits.put(counter(words[1]), Long.valueOf(words[0]));
        }
      }
      return new OwnLimits(stored, Map.copyOf(limits));
    }

    /** Returns the text of one scope's limits. */
    static String write(Map<Counter, Long> limits) {
      var lines = new StringJoiner("\n");
      limits.forEach((counter, limit) -> lines.add(limit + " " + name(counter)));
      return lines.toString();
    }
  }

  static String name(Counter counter) {
    return Escapes.escape(counter.key());
  }

  private static Counter counter(String name) {
    return Counter.parse(Escapes.unescape(name));
  }

  /** A mark comes first, since "" stands for no plan. */
  static String plan(@Nullable String plan) {
    return plan == null ? "" : "=" + Escapes.escape(plan);
  }

  private record Count(String name, ByteBuffer slices, ByteBuffer holds) {
    static Count read(ByteBuffer in) {
      String name = Packer.text(in);
      in.position(in.position() + SUMMARY_BYTES);
      return new Count(name, Packer.part(in), Packer.part(in));
    }

    boolean isNote() {
      return NOTES.indexOf(name.charAt(0)) >= 0;
    }
  }

  /** Returns each counter that is used or was reset, and when its newest slice lapses, or 0. */
  static Map<Counter, Long> counters(ByteBuffer in) {
    Packer.part(in);
    Packer.part(in);
    var newest = new HashMap<Counter, Long>();
    while (in.hasRemaining()) {
      Count count = Count.read(in);
      if (count.name.startsWith(NOTE_OF_RESET)) {
        newest.putIfAbsent(counter(count.name.substring(1)), 0L);
      } else if (!count.isNote() && count.slices.hasRemaining()) {
        long lapsesAt = (long) count.slices.getDouble(count.slices.limit() - SLICE_BYTES);
        newest.put(counter(count.name), lapsesAt);
      }
    }
    return newest;
  }

  static Statement read(ByteBuffer in, long now) {
    String plan = Packer.text(in);
    OwnLimits own = OwnLimits.read(in);
    var held = new HashMap<Counter, Long>();
    var entries = new ArrayList<Entry>();
    while (in.hasRemaining()) {
      Count count = Count.read(in);
      if (count.isNote()) {
        continue;
      }
      Counter counter = counter(count.name);
      for (ByteBuffer slices = count.slices; slices.hasRemaining(); ) {
        var entry = new Entry(counter, (long) slices.getDouble(), slices.getLong());
        if (entry.lapsesAt() > now) {
          entries.add(entry);
        }
      }
      for (ByteBuffer holds = count.holds; holds.hasRemaining(); ) {
        long amount = holds.position(holds.position() + OWNER_BYTES).getLong();
        held.merge(counter, amount, (a, b) -> a + b < 0 ? Long.MAX_VALUE : a + b);
      }
    }
    return new Statement(
        plan.isEmpty() ? null : Escapes.unescape(plan.substring(1)), own.limits(), held, entries);
  }
}
