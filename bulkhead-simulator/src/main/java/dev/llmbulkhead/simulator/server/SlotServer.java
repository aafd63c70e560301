package dev.llmbulkhead.simulator.server;

import dev.llmbulkhead.simulator.SimulatedTime;
import java.util.ArrayDeque;

/** A fixed number of slots, each of which serves one call at its own steady speed. */
public final class SlotServer implements QueueingServer {
  private final SimulatedTime time;
  private final int slots;
  private final double promptMillis;
  private final double outputMillis;
  private final ArrayDeque<Work> queue = new ArrayDeque<>();
  private double size = 1;
  private int running;

  /** Makes an idle one, given the time for a token of prompt and for one of output. */
  public SlotServer(SimulatedTime time, int slots, double promptMillis, double outputMillis) {
    this.time = time;
    this.slots = slots;
    this.promptMillis = promptMillis;
    this.outputMillis = outputMillis;
  }

  @Override
  public void submit(Work work) {
    queue.addLast(work);
    fill();
  }

  @Override
  public void resize(double factor) {
    size = factor;
    fill();
  }

  private void fill() {
    while (running < size * slots && !queue.isEmpty()) {
      Work work = queue.removeFirst();
      running++;
      time.schedule(nanosFor(work, 1), work.onFirstToken());
      time.schedule(
          nanosFor(work, work.output()) + 1,
          () -> {
            running--;
            fill();
            work.onEnd().run();
          });
    }
  }

  private long nanosFor(Work work, long output) {
    return (long) (1e6 * (work.input() * promptMillis + output * outputMillis));
  }
}
