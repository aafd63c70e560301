package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** Deployments of one model on simulated time, each with a judge and a cache, and their counts. */
final class Fleet {
  /** The status that stands for a connection that timed out. */
  static final int NO_CONNECTION = 0;

  private static final long CONNECT_TIMEOUT = Duration.ofSeconds(10).toNanos();
  private static final long QUICK_ERROR = Duration.ofMillis(60).toNanos();

  /** A deployment is back in use when it has served this many calls, and not only a probe. */
  private static final int IN_USE = 3;

  /** A way of spreading calls over the deployments. */
  interface Balancer {
    void offer(Caller caller);
  }

  /** One who waits for an answer. {@code next} runs when it has come, or the call is given up. */
  record Caller(Job job, long since, Runnable next) {}

  final SimulatedTime time = new SimulatedTime();
  final RandomGenerator random;
  final List<Account> accounts;
  final List<SimulatedLink> links = new ArrayList<>();

  /** How long a call may wait to be sent. */
  final Duration patience;

  private long outageStart = Long.MAX_VALUE;
  private long outageEnd = Long.MAX_VALUE;
  private int outageStatus;

  long offered;
  long served;
  long failedAttempts;

  /** The callers who gave up while a working deployment had a fifth of its quota free. */
  long needlessErrors;

  private long offeredAroundOutage;
  private final List<Long> waits = new ArrayList<>();
  private long offeredInput;
  private long input;
  private long cached;
  private long firstAfterOutage = Long.MAX_VALUE;
  private int servedSinceOutage;
  private long backAfter = Long.MAX_VALUE;

  Fleet(List<Account> accounts, Duration patience, long seed) {
    this.accounts = accounts;
    this.patience = patience;
    var seeds = new SplittableRandom(seed);
    for (Account account : accounts) {
      Duration phase = Duration.ofMillis(seeds.nextLong(Account.MINUTE.toMillis()));
      var judge = account.judge().time(time).windowOffset(phase).build();
      links.add(new SimulatedLink(time, judge, account.scarce(), seeds.split()).caching());
    }
    random = seeds;
  }

  /** Makes the first deployment fail for a minute, from this long after the start. */
  Fleet failing(long after, int status) {
    outageStart = time.nanoTime() + after;
    outageEnd = outageStart + Account.MINUTE.toNanos();
    outageStatus = status;
    return this;
  }

  /** Plays a trace to its end, and until all its calls have had their time. */
  Fleet play(Trace trace, Function<Fleet, Balancer> newBalancer) {
    Balancer balancer = newBalancer.apply(this);
    trace.calls().forEach(call -> after(call.at(), () -> offer(balancer, call.job(), () -> {})));
    time.advance(Duration.ofNanos(trace.length()).plusMinutes(3));
    return this;
  }

  void offer(Balancer balancer, Job job, Runnable next) {
    offered++;
    offeredInput += job.input();
    offeredAroundOutage +=
        Math.abs(time.nanoTime() - outageEnd) < 2 * Account.MINUTE.toNanos() ? 1 : 0;
    balancer.offer(new Caller(job, time.nanoTime(), next));
  }

  void after(long nanos, Runnable task) {
    links.getFirst().after(nanos, task);
  }

  long timeLeft(Caller caller) {
    return caller.since + patience.toNanos() - time.nanoTime();
  }

  boolean isDown(int deployment) {
    return deployment == 0 && time.nanoTime() >= outageStart && time.nanoTime() < outageEnd;
  }

  long untilRoom(int deployment, Job job) {
    return isDown(deployment)
        ? outageEnd - time.nanoTime()
        : links.get(deployment).untilRoomFor(job);
  }

  IntStream all() {
    return IntStream.range(0, links.size());
  }

  /**
   * Draws one of the deployments that pass a test, by the size of their quotas; -1 if none does.
   */
  int draw(IntPredicate test) {
    int drawn = -1;
    long total = 0;
    for (int each : all().filter(test).toArray()) {
      total += accounts.get(each).amount();
      drawn = random.nextLong(total) < accounts.get(each).amount() ? each : drawn;
    }
    return drawn;
  }

  /** Sends an attempt, as {@link Link#send} does. */
  void send(int deployment, Caller caller, Consumer<Link.Reply> onReply, Runnable onEnd) {
    if (isDown(deployment)) {
      failedAttempts++;
      after(
          outageStatus == NO_CONNECTION ? CONNECT_TIMEOUT : QUICK_ERROR,
          () -> onReply.accept(Front.reply(outageStatus)));
    } else {
      links
          .get(deployment)
          .send(
              caller.job,
              counting(deployment, caller).andThen(onReply),
              () -> {
                onEnd.run();
                caller.next.run();
              });
    }
  }

  /** Sends a call that is known to fit, with no time in transit. */
  void place(int deployment, Caller caller) {
    links.get(deployment).arrive(caller.job, counting(deployment, caller), caller.next);
  }

  private Consumer<Link.Reply> counting(int deployment, Caller caller) {
    long sent = time.nanoTime();
    return reply -> {
      if (!reply.isRefusal()) {
        served++;
        waits.add(sent - caller.since);
        input += caller.job.input();
        cached += reply.cached();
        if (sent >= outageEnd) {
          firstAfterOutage = Math.min(firstAfterOutage, sent);
          if (deployment == 0 && ++servedSinceOutage == IN_USE) {
            backAfter = sent - firstAfterOutage;
          }
        }
      }
    };
  }

  void giveUp(Caller caller) {
    needlessErrors += all().anyMatch(this::hasRoomToSpare) ? 1 : 0;
    caller.next.run();
  }

  private boolean hasRoomToSpare(int deployment) {
    long fifth = accounts.get(deployment).amount() / 5;
    return untilRoom(deployment, new Job(4 * fifth, fifth, fifth, 1, 1, true)) == 0;
  }

  /** Returns the attempts lost to the outage, as a share of the calls of four minutes around it. */
  double extraAttempts() {
    return (double) failedAttempts / offeredAroundOutage;
  }

  double servedShare() {
    return (double) served / offered;
  }

  /** Returns the share of the offered prompts' tokens that was served. */
  double servedInput() {
    return (double) input / offeredInput;
  }

  /** Returns the mean seconds from the offer of a served call to the attempt that served it. */
  double meanWait() {
    return waits.stream().mapToLong(Long::longValue).sum() / 1e9 / served;
  }

  /** Returns the seconds that 99 in 100 served calls waited at most. */
  double p99Wait() {
    return waits.stream().sorted().skip(served * 99 / 100).findFirst().orElse(0L) / 1e9;
  }

  /** Returns the share of attempts that got a 429. */
  double throttled() {
    return (double) links.stream().mapToLong(link -> link.refused).sum()
        / links.stream().mapToLong(link -> link.sent).sum();
  }

  /** Returns the share of served prompts' tokens that were read from a cache. */
  double hits() {
    return (double) cached / input;
  }

  /** Returns the seconds from the first call after the outage until its deployment is in use. */
  double backAfter() {
    return backAfter / 1e9;
  }
}
