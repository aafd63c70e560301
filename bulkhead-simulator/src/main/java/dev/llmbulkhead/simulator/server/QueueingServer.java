package dev.llmbulkhead.simulator.server;

/** A self-hosted server on simulated time. It refuses nothing, and queues first in, first out. */
public interface QueueingServer {
  /** One call's tokens, and what to run at its first and its last token of output. */
  record Work(long input, long output, Runnable onFirstToken, Runnable onEnd) {}

  /** Takes a call. */
  void submit(Work work);

  /** Changes its capacity to a multiple of what it was made with. Running calls go on. */
  void resize(double factor);
}
