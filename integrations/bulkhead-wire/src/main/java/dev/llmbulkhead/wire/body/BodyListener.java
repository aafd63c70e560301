package dev.llmbulkhead.wire.body;

import dev.llmbulkhead.wire.json.Skim;

/** Hears what a reply's body holds, whatever its framing. */
public interface BodyListener {
  /**
   * Hears of one JSON object.
   *
   * @param whole whether it opens the body with no framing around it, as a plain reply does
   */
  void object(Skim skim, boolean whole);

  /** Hears the {@code [DONE]} that ends a Chat stream. */
  void done();

  /** Hears that the framing named the last event an error, whatever its data said. */
  void errorEvent(String name);
}
