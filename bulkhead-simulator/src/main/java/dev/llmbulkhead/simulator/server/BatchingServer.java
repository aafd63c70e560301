package dev.llmbulkhead.simulator.server;

import dev.llmbulkhead.simulator.SimulatedTime;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * Continuous batching with chunked prefill. Each step writes a token for every running call and
 * reads a chunk of the waiting prompts, and takes longer the more it does. A call starts once the
 * batch and the KV cache have room for the whole of it; none is preempted.
 */
public final class BatchingServer implements QueueingServer {
  /**
   * The hardware.
   *
   * @param sequences the most calls in a batch
   * @param cacheTokens the size of the KV cache
   * @param chunk the most prompt tokens in a step
   * @param stepMillis what an empty step takes
   * @param sequenceMillis what each token of output adds to that
   * @param promptMillis what each token of a prompt adds
   */
  public record Model(
      int sequences,
      long cacheTokens,
      int chunk,
      double stepMillis,
      double sequenceMillis,
      double promptMillis) {}

  private static final class Sequence {
    final Work work;
    long read;
    long written;

    Sequence(Work work) {
      this.work = work;
    }
  }

  private final SimulatedTime time;
  private final Model model;
  private final ArrayDeque<Work> queue = new ArrayDeque<>();
  private final List<Sequence> batch = new ArrayList<>();
  private double size = 1;
  private long cached;
  private boolean stepping;

  /** Makes an idle one. */
  public BatchingServer(SimulatedTime time, Model model) {
    this.time = time;
    this.model = model;
  }

  @Override
  public void submit(Work work) {
    queue.addLast(work);
    if (!stepping) {
      step();
    }
  }

  @Override
  public void resize(double factor) {
    size = factor;
  }

  private boolean hasRoomFor(Work work) {
    return batch.isEmpty()
        || (batch.size() < size * model.sequences
            && cached + work.input() + work.output() <= size * model.cacheTokens);
  }

  private void step() {
    while (!queue.isEmpty() && hasRoomFor(queue.getFirst())) {
      Work work = queue.removeFirst();
      cached += work.input() + work.output();
      batch.add(new Sequence(work));
    }
    stepping = !batch.isEmpty();
    long chunk = (long) (size * model.chunk);
    long read = 0;
    List<Sequence> writing = new ArrayList<>(batch.size());
    for (Sequence sequence : batch) {
      long part = Math.min(chunk - read, sequence.work.input() - sequence.read);
      sequence.read += part;
      read += part;
      if (sequence.read == sequence.work.input()) {
        writing.add(sequence);
      }
    }
    double work = writing.size() * model.sequenceMillis + read * model.promptMillis;
    if (stepping) {
      time.schedule((long) (1e6 * (model.stepMillis + work / size)), () -> write(writing));
    }
  }

  private void write(List<Sequence> writing) {
    for (Sequence sequence : writing) {
      Work work = sequence.work;
      if (++sequence.written == 1) {
        work.onFirstToken().run();
      }
      if (sequence.written >= work.output()) {
        batch.remove(sequence);
        cached -= work.input() + work.output();
        work.onEnd().run();
      }
    }
    step();
  }
}
