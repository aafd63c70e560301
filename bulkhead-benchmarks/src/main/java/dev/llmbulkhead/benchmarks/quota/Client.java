package dev.llmbulkhead.benchmarks.quota;

/** A way of sending calls through a {@link Link}. Calls that it cannot take are dropped. */
interface Client {
  /** How many calls may run at once, and how many may wait, where a client bounds them. */
  int SLOTS = 100;

  int QUEUE = 200;

  void offer(Job job);
}
