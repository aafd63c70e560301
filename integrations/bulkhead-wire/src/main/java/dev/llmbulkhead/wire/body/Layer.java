package dev.llmbulkhead.wire.body;

/** One step from a reply's bytes, cut anywhere, towards its JSON. */
interface Layer {
  void accept(byte[] bytes, int from, int to);

  /** Frees what the layer holds outside the heap. */
  default void close() {}
}
