package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.core.rate.Nanos;
import java.util.LinkedHashSet;
import java.util.SequencedSet;

/**
 * The cached tokens of calls that have not reached their first token. A provider may charge those
 * on arrival and then give them back, so room is left for them until a remainder shows that it does
 * not. A 429 brings the doubt back.
 */
final class Deposits {
  /** How long a call that states no usage is taken to need for its first token, at least. */
  private static final long FIRST_TOKEN = Nanos.SECOND;

  private static final long SLOWEST_FIRST_TOKEN = 30 * Nanos.SECOND;

  private final SequencedSet<Charge> open = new LinkedHashSet<>();
  private long total;
  private long firstToken = FIRST_TOKEN;
  private boolean taken = true;

  /** Returns whether the provider is thought to take them. */
  boolean areTaken() {
    return taken;
  }

  /** Returns the tokens to leave room for, if a call with so many cached is sent now. */
  long with(long cached, long now) {
    while (!open.isEmpty() && now - open.getFirst().time >= firstToken) {
      close(open.getFirst());
    }
    return taken ? total + cached : 0;
  }

  long untilOneLapses(long now) {
    return open.isEmpty() || !taken ? Nanos.FOREVER : open.getFirst().time + firstToken - now;
  }

  void open(Charge charge) {
    if (charge.cached > 0) {
      // Some of the others will have come back by the time that it arrives.
      charge.deposits = taken ? charge.cached + with(0, charge.time) / 2 : 0;
      open.add(charge);
      total += charge.cached;
      charge.send.arrivesAmong(taken ? total : 0);
    }
  }

  void close(Charge charge) {
    if (charge.cached > 0 && open.remove(charge)) {
      total -= charge.cached;
    }
  }

  /** Notes how long a running call took to state its input. */
  void stated(long took) {
    firstToken =
        Math.clamp(
            Math.max(2 * took, firstToken - firstToken / 8), FIRST_TOKEN, SLOWEST_FIRST_TOKEN);
  }

  /**
   * Notes that a call which read so much from the cache found only {@code spent} of a limit gone.
   */
  void compare(long cacheRead, long spent) {
    taken &= spent >= cacheRead / 2;
  }

  void throttled(Charge charge) {
    taken |= charge.cached > charge.price.inputTokens();
  }
}
