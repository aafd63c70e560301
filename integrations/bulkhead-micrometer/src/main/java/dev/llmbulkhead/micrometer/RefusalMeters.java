package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.monitor.BulkheadEvent;
import io.micrometer.core.instrument.Counter;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Counts refusals by what held the call. Few of the possible combinations ever occur, so each gets
 * its counter when it first does.
 */
final class RefusalMeters implements Consumer<BulkheadEvent> {
  private final Meters meters;
  private final Map<Verdict, Counter> counters = new ConcurrentHashMap<>();

  RefusalMeters(Meters meters) {
    this.meters = meters;
  }

  @Override
  public void accept(BulkheadEvent event) {
    switch (event) {
      case BulkheadEvent.Rejected rejected -> count(Verdict.of(rejected.rejection()));
      case BulkheadEvent.Bypassed bypassed -> count(Verdict.of(bypassed.call()));
      default -> {}
    }
  }

  private void count(Verdict verdict) {
    counters.computeIfAbsent(verdict, this::register).increment();
  }

  private Counter register(Verdict verdict) {
    Meters tagged = meters;
    for (var tag : verdict.keyValues()) {
      tagged = tagged.tagged(tag.getKey(), tag.getValue());
    }
    return tagged.counter("refusals", "Refusals, also overridden ones, by what held the call");
  }
}
