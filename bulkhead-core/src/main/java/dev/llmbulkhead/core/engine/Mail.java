package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.monitor.BulkheadEvent;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a subject's events in order though they come from several threads. They are posted to its
 * mailbox under the lock, and delivered by whichever thread found nobody doing so.
 */
final class Mail {
  /** For events about the bulkhead itself. */
  final Mailbox ofBulkhead = new Mailbox();

  private final Listeners listeners;
  private final Effects effects;
  private final Reentry reentry;
  private final Function<Ticket, CallInfo> describe;
  private int deliveries;

  Mail(Listeners listeners, Effects effects, Reentry reentry, Function<Ticket, CallInfo> describe) {
    this.listeners = listeners;
    this.effects = effects;
    this.reentry = reentry;
    this.describe = describe;
  }

  /** Returns whether a call's events are to be made. An attempt has none of its own. */
  boolean isWantedFor(Ticket ticket) {
    return listeners.exist() && ticket.parent == null;
  }

  void post(Ticket ticket, Function<CallInfo, BulkheadEvent> event, Executor deliverOn) {
    if (ticket.mailbox == null) {
      ticket.mailbox = new Mailbox();
    }
    post(ticket.mailbox, event.apply(describe.apply(ticket)), deliverOn);
  }

  void post(Mailbox mailbox, BulkheadEvent event, Executor deliverOn) {
    mailbox.events.add(event);
    if (!mailbox.beingDelivered) {
      effects.execute(() -> deliverOn.execute(() -> deliver(mailbox)));
      mailbox.beingDelivered = true;
      deliveries++;
    }
  }

  private void deliver(Mailbox mailbox) {
    for (var event = reentry.<@Nullable BulkheadEvent>locked(() -> next(mailbox));
        event != null;
        event = reentry.<@Nullable BulkheadEvent>locked(() -> next(mailbox))) {
      listeners.publish(event);
    }
  }

  private @Nullable BulkheadEvent next(Mailbox mailbox) {
    BulkheadEvent event = mailbox.events.poll();
    if (event == null && mailbox.beingDelivered) {
      mailbox.beingDelivered = false;
      deliveries--;
    }
    return event;
  }

  boolean isIdle() {
    return deliveries == 0;
  }
}
