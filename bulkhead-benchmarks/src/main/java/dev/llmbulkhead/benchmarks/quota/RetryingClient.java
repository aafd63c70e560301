package dev.llmbulkhead.benchmarks.quota;

import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/** Sends at once and retries as the OpenAI and Anthropic SDKs do. */
record RetryingClient(Link link, int retries, RandomGenerator random) implements Client {
  static final int SDK_RETRIES = 2;

  RetryingClient(Link link, int retries) {
    this(link, retries, new SplittableRandom(0));
  }

  @Override
  public void offer(Job job) {
    attempt(job, 0);
  }

  private void attempt(Job job, int retry) {
    link.send(
        job,
        reply -> {
          if (reply.isRefusal() && retry < retries) {
            link.after(backOff(reply, retry, random), () -> attempt(job, retry + 1));
          }
        },
        () -> {});
  }

  /** Returns the nanoseconds that the SDKs wait before a retry. */
  static long backOff(Link.Reply reply, int retry, RandomGenerator random) {
    List<String> told = reply.headers().get("retry-after");
    double seconds =
        told != null
            ? Double.parseDouble(told.getFirst())
            : Math.min(0.5 * (1 << retry), 8) * random.nextDouble(0.75, 1);
    return (long) (seconds * 1e9);
  }
}
