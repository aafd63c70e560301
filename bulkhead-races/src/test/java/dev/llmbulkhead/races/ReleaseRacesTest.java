package dev.llmbulkhead.races;

import static dev.llmbulkhead.races.Race.DEFAULTS;
import static dev.llmbulkhead.races.Race.REQUEST;
import static dev.llmbulkhead.races.Race.SECOND;
import static dev.llmbulkhead.races.Race.settle;
import static dev.llmbulkhead.races.Schedules.explore;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BorrowDeadlineException;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.races.Race.Racer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** A release against reports, deadlines, attempts, drains and itself. */
class ReleaseRacesTest {
  private static final TokenUsage USAGE = TokenUsage.of(200, 10);

  @Test
  void reportAgainstRelease() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b);
          Permit permit = bulkhead.acquire(REQUEST).orElseThrow();
          List<String> events = eventsOf(bulkhead);
          Racer report = race.call(() -> permit.reportUsage(USAGE).held());
          Racer release = race.call(permit::release);
          race.outcome(() -> "held " + report.result() + ", refunded " + release.result() + events);
        },
        "held 250, refunded 40[UsageReported, Released]",
        "held 0, refunded 0[Released]");
  }

  @Test
  void releaseAgainstRelease() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b);
          Permit permit = bulkhead.acquire(REQUEST).orElseThrow();
          Racer first = race.call(() -> permit.release(TokenUsage.of(100, 10)));
          Racer second = race.call(() -> permit.release(TokenUsage.of(100, 20)));
          race.outcome(() -> first.result() + " " + second.result());
        },
        "40 0",
        "0 30");
  }

  @Test
  void reportAndReleaseAgainstDeadline() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b.admissionClass("a", ClassLimits.none()));
          List<String> events = eventsOf(bulkhead);
          Racer caller = race.call(() -> reportUnderDeadline(bulkhead));
          race.thread(() -> race.time.advance(SECOND));
          race.outcome(
              () -> {
                assertThat(bulkhead.stats().counters().abandoned(AbandonCause.DEADLINE))
                    .isEqualTo(caller.result().equals("late") ? 1 : 0);
                return caller.result() + events;
              });
        },
        "in time[Admitted, UsageReported, Released]",
        "late[Admitted, SlotAbandoned, UsageReported, Released]",
        "late[Admitted, UsageReported, SlotAbandoned, Released]");
  }

  private static String reportUnderDeadline(LlmBulkhead bulkhead) {
    try {
      return bulkhead.run(
          REQUEST,
          DEFAULTS.withBorrowDeadline(SECOND),
          call -> {
            call.reportUsage(USAGE);
            return "in time";
          });
    } catch (BorrowDeadlineException late) {
      return "late";
    }
  }

  @Test
  void attemptAgainstTheReleaseOfItsCall() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b);
          Permit permit = bulkhead.acquire(REQUEST).orElseThrow();
          Racer attempt =
              race.call(
                  () ->
                      bulkhead.run(
                          REQUEST,
                          DEFAULTS.within(permit),
                          _ -> bulkhead.wouldAdmit(REQUEST).capacity().slotsInUse()));
          race.thread(permit::release);
          race.outcome(
              () -> attempt.result() + " held, admitted " + bulkhead.stats().counters().admitted());
        },
        "1 held, admitted 1",
        "1 held, admitted 2");
  }

  @Test
  void drainAgainstTheLastReleaseListener() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b);
          Permit permit = bulkhead.acquire(REQUEST).orElseThrow();
          List<String> events = eventsOf(bulkhead);
          Racer drain =
              race.call(
                  () -> {
                    bulkhead.drain();
                    return events.size();
                  });
          race.thread(permit::release);
          race.outcome(() -> drain.result() + " heard");
        },
        "1 heard");
  }

  @Test
  void drainAgainstTheLastWaiter() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(0, b -> b.fairQueue(1).queueTimeout(SECOND));
          var waiter = bulkhead.acquireAsync(REQUEST, DEFAULTS);
          Racer drain = race.call(() -> bulkhead.drain(SECOND.multipliedBy(2)).drained());
          race.thread(() -> race.time.advance(SECOND));
          race.outcome(() -> drain.result() + " " + settle(waiter.resultNow()));
        },
        "true TIMEOUT");
  }

  private static List<String> eventsOf(LlmBulkhead bulkhead) {
    var names = new CopyOnWriteArrayList<String>();
    bulkhead.subscribe(event -> names.add(nameOf(event)));
    return names;
  }

  /** The JDK caches a class's name, so asking for it would make one run differ from the next. */
  private static String nameOf(BulkheadEvent event) {
    if (event instanceof BulkheadEvent.Admitted) {
      return "Admitted";
    }
    if (event instanceof BulkheadEvent.UsageReported) {
      return "UsageReported";
    }
    return event instanceof BulkheadEvent.SlotAbandoned ? "SlotAbandoned" : "Released";
  }
}
