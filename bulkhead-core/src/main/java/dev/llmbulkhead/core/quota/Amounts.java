package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.Meter;
import java.util.List;

/** One figure for each meter. They are fields, so that the hot path can name them. */
final class Amounts {
  static final List<Meter> METERS = List.of(Meter.values());

  long requests;
  long tokens;
  long input;
  long output;

  long get(Meter meter) {
    return switch (meter) {
      case REQUESTS -> requests;
      case TOKENS -> tokens;
      case INPUT_TOKENS -> input;
      case OUTPUT_TOKENS -> output;
    };
  }

  void add(Meter meter, long amount) {
    switch (meter) {
      case REQUESTS -> requests += amount;
      case TOKENS -> tokens += amount;
      case INPUT_TOKENS -> input += amount;
      case OUTPUT_TOKENS -> output += amount;
    }
  }

  void add(Amounts other, int times) {
    requests += times * other.requests;
    tokens += times * other.tokens;
    input += times * other.input;
    output += times * other.output;
  }

  Amounts copy() {
    Amounts copy = new Amounts();
    copy.add(this, 1);
    return copy;
  }
}
