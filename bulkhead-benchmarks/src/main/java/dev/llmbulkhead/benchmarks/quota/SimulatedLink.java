package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.simulator.quota.Limit;
import dev.llmbulkhead.simulator.quota.QuotaJudge;
import dev.llmbulkhead.simulator.quota.Verdict;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;

/** A link straight to the judge, on simulated time. It counts what became of the calls. */
final class SimulatedLink implements Link {
  private static final long MILLI = 1_000_000;
  private static final long FIRST_TOKEN = 400 * MILLI;
  private static final long PER_TOKEN = 15 * MILLI;
  private static final long TOKENS_PER_STEP = 50;

  private final TimeSource time;
  private final QuotaJudge judge;
  private final Limit scarce;
  private final RandomGenerator random;

  private Front front = Front.NONE;
  private final Prompt.Cache cache = new Prompt.Cache();

  private boolean caches;

  long sent;
  long refused;
  long charged;

  SimulatedLink(TimeSource time, QuotaJudge judge, Limit scarce, RandomGenerator random) {
    this.time = time;
    this.judge = judge;
    this.scarce = scarce;
    this.random = random;
  }

  SimulatedLink behind(Front front) {
    this.front = front;
    return this;
  }

  /** Gives the provider a prompt cache. */
  SimulatedLink caching() {
    caches = true;
    return this;
  }

  @Override
  public TimeSource time() {
    return time;
  }

  @Override
  public void send(Job job, Consumer<Reply> onReply, Runnable onEnd) {
    after(transit(), () -> arrive(job, onReply, onEnd));
  }

  /** Returns how long the provider's own counters say that a call must wait. */
  long untilRoomFor(Job job) {
    return judge.untilRoomFor(job.demand(cached(job))).toNanos();
  }

  long cached(Job job) {
    return cache.read(job.prompt(), time.nanoTime());
  }

  /** Sends a call with no time in transit. */
  void arrive(Job job, Consumer<Reply> onReply, Runnable onEnd) {
    sent++;
    long back = transit();
    Reply instead = front.answer(job, time.nanoTime());
    if (instead != null && instead.isRefusal()) {
      refused++;
      after(back, () -> onReply.accept(instead));
      return;
    }
    long cached = cached(job);
    Verdict verdict = judge.arrive(job.demand(cached));
    if (!(verdict instanceof Verdict.Accepted call)) {
      refused++;
      after(back, () -> onReply.accept(reply(verdict, 0)));
      return;
    }
    long onArrival = call.charged(scarce);
    charged += onArrival;
    if (caches && job.prompt().tokens() > 0) {
      after(
          FIRST_TOKEN,
          () -> {
            cache.write(job.prompt(), time.nanoTime());
            call.produce(0);
          });
    }
    for (long done = 0; done < job.output(); done += TOKENS_PER_STEP) {
      long step = Math.min(TOKENS_PER_STEP, job.output() - done);
      after(FIRST_TOKEN + (done + step) * PER_TOKEN, () -> call.produce(step));
    }
    long length = length(job);
    after(
        length,
        () -> {
          call.finish();
          front.ended();
          charged += call.charged(scarce) - onArrival;
        });
    after(
        (job.streamed() ? FIRST_TOKEN : length) + back,
        () -> onReply.accept(instead != null ? instead : reply(verdict, cached)));
    after(length + back, onEnd);
  }

  /** Returns how long the provider works on a call. */
  static long length(Job job) {
    return FIRST_TOKEN + job.output() * PER_TOKEN;
  }

  private long transit() {
    return (long) ((20 + 10 * random.nextExponential()) * MILLI);
  }

  private static Reply reply(Verdict verdict, long cached) {
    Map<String, List<String>> headers = new HashMap<>();
    verdict.headers().forEach((name, value) -> headers.put(name, List.of(value)));
    return verdict instanceof Verdict.Refused refusal
        ? new Reply(refusal.status(), headers, refusal.body())
        : new Reply(200, headers, "", cached);
  }
}
