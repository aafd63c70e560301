package dev.llmbulkhead.usage.store;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Unit;

/**
 * What a call asks of one limit.
 *
 * @param account whose limit it is
 * @param counter what it counts on
 * @param limit the amount for each cycle
 * @param lapsesAt when the call's charge will lapse
 * @param most the call's worst case; {@link Long#MAX_VALUE}, which never fits, if it has no price
 */
public record Draw(Account account, Counter counter, long limit, long lapsesAt, long most) {
  /** Returns what is spent at once: a request is certain, and must lapse while its call runs. */
  public long spend() {
    return counter.unit() == Unit.REQUESTS ? most : 0;
  }

  /** Returns what is held until the call ends. */
  public long hold() {
    return most - spend();
  }

  /** Returns whether there is room beside what has not lapsed. A limit of 0 never has any. */
  public boolean fits(long spent, long held, long granted) {
    long room = limit + granted - spent;
    return room > 0 && room - held >= most;
  }
}
