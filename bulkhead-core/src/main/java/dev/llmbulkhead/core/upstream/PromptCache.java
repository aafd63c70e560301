package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.request.Prefixes;

/**
 * Which beginnings of prompts have lately been seen where. It is a table of fixed size in which a
 * new digest may take an old one's place, so it can forget, and is only for forecasts.
 */
public final class PromptCache {
  /** Providers keep a prefix for at least this long after its last use. */
  private static final long LIFE = 5 * Nanos.MINUTE;

  private static final int LEAST_BITS = 10;
  private static final int MOST_BITS = 18;

  /** A key and the time at which it lapses, for each cell. It grows as live keys collide. */
  private long[] cells = {};

  private int bits;
  private int collisions;

  /** Notes that {@code place} has seen a whole prompt. */
  public void add(Prefixes prompt, long place, long now) {
    set(prompt, 1, place, now);
  }

  /** Notes that {@code place} holds this share of a prompt, and no longer beginning of it. */
  void set(Prefixes prompt, double share, long place, long now) {
    if (share > 0 && prompt.size() > 0 && bits < MOST_BITS && collisions >= cells.length / 64) {
      grow(now);
    }
    for (int i = 0; i < prompt.size() && bits > 0; i++) {
      long key = prompt.digest(i) ^ place;
      if (prompt.share(i) > share) {
        cells[cellOf(key) + 1] = cells[cellOf(key)] == key ? 0 : cells[cellOf(key) + 1];
      } else if (!has(prompt, i, place, now + LIFE)) {
        put(key, now + LIFE, now);
      }
    }
  }

  private void put(long key, long lapses, long now) {
    int cell = cellOf(key);
    collisions += cells[cell] != key && cells[cell + 1] > now ? 1 : 0;
    cells[cell] = key;
    cells[cell + 1] = lapses;
  }

  private void grow(long now) {
    long[] old = cells;
    int more = Math.max(LEAST_BITS, bits + 1);
    cells = new long[2 << more];
    bits = more;
    for (int cell = 0; cell < old.length; cell += 2) {
      if (old[cell + 1] > now) {
        put(old[cell], old[cell + 1], now);
      }
    }
    collisions = 0;
  }

  /** Returns the share of a prompt, from its beginning, that {@code place} has lately seen. */
  public double seen(Prefixes prompt, long place, long now) {
    int known = 0;
    int unknown = bits == 0 ? 0 : prompt.size();
    while (known < unknown) {
      int middle = (known + unknown) >>> 1;
      // One digest may have been pushed out, so the next is asked too.
      if (has(prompt, middle, place, now) || has(prompt, middle + 1, place, now)) {
        known = middle + 1;
      } else {
        unknown = middle;
      }
    }
    return known == 0 ? 0 : prompt.share(known - 1);
  }

  private boolean has(Prefixes prompt, int index, long place, long now) {
    if (index == prompt.size()) {
      return false;
    }
    long key = prompt.digest(index) ^ place;
    return cells[cellOf(key)] == key && cells[cellOf(key) + 1] > now;
  }

  private int cellOf(long key) {
    return 2 * (int) ((key * 0x9E3779B97F4A7C15L) >>> (Long.SIZE - bits));
  }
}
