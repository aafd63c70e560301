package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.report.Recent;
import dev.llmbulkhead.core.report.Traffic.Started;
import dev.llmbulkhead.core.route.Site;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Gives each call its one verdict, counts it, and wakes whoever waits for it. */
final class Verdicts {
  /** Every wait that has no verdict, oldest first. The queue can be built anew from it. */
  Set<Wait> waits = new LinkedHashSet<>();

  /** The running calls whose ids are known, by which a wrapper around one is recognised. */
  final Map<String, Ticket> runningById = new HashMap<>();

  /** Whether newcomers are refused. */
  boolean closed;

  final BypassTally bypasses = new BypassTally();
  final Recent<Started> started = new Recent<>();
  private final Ledger ledger;
  private final Bills bills;
  private final Effects effects;

  /** Ends a call whose last attempt has been refused. That runs as an effect. */
  private final Consumer<Ticket> finish;

  Verdicts(Ledger ledger, Bills bills, Effects effects, Consumer<Ticket> finish) {
    this.ledger = ledger;
    this.bills = bills;
    this.effects = effects;
    this.finish = finish;
  }

  /** Lets a call run that the ledger has booked. */
  void grant(Ticket ticket) {
    ticket.revision = ledger.limits().revision();
    if (ticket.kind().holdsCapacity()) {
      ticket.account().tally().admitted(ticket);
    }
    Site site = ticket.site();
    if (site != null && !ticket.isPrepaid()) {
      site.granted();
    }
    run(ticket);
  }

  /** Refuses a call that is not booked. In observe mode it may run all the same. */
  void refuse(Ticket ticket, Rejection rejection, boolean waited) {
    Ticket parent = ticket.parent;
    bills.giveBack(ticket);
    if (ticket.overrides(rejection.reason())) {
      if (parent == null) {
        ticket.rejection = rejection;
        ticket.bypass();
      }
      runUnbooked(ticket, waited);
      return;
    }
    ticket.rejection = rejection;
    ticket.account().tally().rejected(rejection.reason());
    if (parent != null) {
      Attempts attempts = parent.attempts();
      attempts.chargeTaken &= !ticket.isPrepaid();
      effects.execute(() -> finish.accept(parent));
      attempts.open--;
    }
    ticket.phase = Phase.REFUSED;
    conclude(ticket);
  }

  /**
   * Lets a call run that spends nothing. It is really sent, so its upstream still learns from it.
   */
  void runUnbooked(Ticket ticket, boolean waited) {
    ticket.revision = ledger.limits().revision();
    if (ledger.providers().of(ticket).isActive()) {
      ledger.providers().chargeOf(ticket);
    }
    if (ticket.rejection != null) {
      bypasses.started(ticket.rejection.reason(), waited);
    }
    run(ticket);
  }

  private void run(Ticket ticket) {
    // It has been counted, so nothing that can fail may come before this.
    ticket.phase = Phase.RUNNING;
    String tenant = ticket.tenantName();
    if (tenant != null && ticket.parent == null) {
      started.add(new Started(tenant, ticket.hasReservation() ? ticket.reserved().total() : 0));
    }
    conclude(ticket);
  }

  /** Ends the wait of a call that has its verdict, if it had to wait. */
  void conclude(Ticket ticket) {
    Wait wait = ticket.wait;
    if (wait != null) {
      bills.parking().leave(wait);
      effects.execute(wait::wake);
      wait.decided = true;
      ticket.wait = null;
      waits.remove(wait);
    }
  }
}
