package dev.llmbulkhead.benchmarks.quota;

/** A bare SDK in front of one deployment: it sends at once, and backs off after a refusal. */
record RetryingBalancer(Fleet fleet) implements Fleet.Balancer {
  @Override
  public void offer(Fleet.Caller caller) {
    attempt(caller, 0);
  }

  private void attempt(Fleet.Caller caller, int retry) {
    fleet.send(
        0,
        caller,
        reply -> {
          if (!reply.isRefusal()) {
            return;
          }
          long wait = RetryingClient.backOff(reply, retry, fleet.random);
          if (retry < RetryingClient.SDK_RETRIES && wait <= fleet.timeLeft(caller)) {
            fleet.after(wait, () -> attempt(caller, retry + 1));
          } else {
            fleet.giveUp(caller);
          }
        },
        () -> {});
  }
}
