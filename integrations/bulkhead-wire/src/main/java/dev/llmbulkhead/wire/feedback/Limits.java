package dev.llmbulkhead.wire.feedback;

import static dev.llmbulkhead.quota.Feedback.UNKNOWN;
import static java.util.Objects.requireNonNullElse;

import dev.llmbulkhead.quota.Feedback.Limit;
import dev.llmbulkhead.quota.Meter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Keeps the tightest limit for each meter and period, as of a key, its team and the account. */
final class Limits {
  private static final Comparator<Limit> BY_METER_AND_PERIOD =
      Comparator.comparing(Limit::meter).thenComparing(Limits::periodOf);

  /** Compared without sign, an unknown figure comes last. */
  private static final Comparator<Limit> TIGHTEST_FIRST =
      Comparator.comparing(Limit::remaining, Long::compareUnsigned)
          .thenComparing(Limit::limit, Long::compareUnsigned);

  private final List<Limit> kept = new ArrayList<>(4);

  /** Says whether two statements may be of one limit. */
  static boolean overlap(Limit one, Limit other) {
    return BY_METER_AND_PERIOD.compare(one, other) == 0
        || (one.meter() == other.meter() && one.limit() == other.limit());
  }

  void add(Limit limit) {
    if (limit.limit() == UNKNOWN && limit.remaining() == UNKNOWN) {
      return;
    }
    for (int i = 0; i < kept.size(); i++) {
      if (BY_METER_AND_PERIOD.compare(limit, kept.get(i)) == 0) {
        if (TIGHTEST_FIRST.compare(limit, kept.get(i)) < 0) {
          kept.set(i, limit);
        }
        return;
      }
    }
    kept.add(limit);
  }

  /** Returns a meter's limit, or 0 if there is none. */
  long amount(Meter meter) {
    for (Limit limit : kept) {
      if (limit.meter() == meter) {
        return limit.limit();
      }
    }
    return 0;
  }

  List<Limit> toList() {
    kept.sort(BY_METER_AND_PERIOD);
    return kept;
  }

  private static Duration periodOf(Limit limit) {
    return requireNonNullElse(limit.period(), Words.MINUTE);
  }
}
