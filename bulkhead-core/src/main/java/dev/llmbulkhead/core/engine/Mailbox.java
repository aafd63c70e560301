package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.monitor.BulkheadEvent;
import java.util.ArrayDeque;

/** The undelivered events of one subject. The one at the head is being delivered. */
final class Mailbox {
  final ArrayDeque<BulkheadEvent> events = new ArrayDeque<>(2);
  boolean beingDelivered;
}
