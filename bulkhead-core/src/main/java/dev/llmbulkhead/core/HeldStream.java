package dev.llmbulkhead.core;

import dev.llmbulkhead.TokenUsage;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.Spliterator;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Gatherer;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/** A reply that is read as a stream, and holds its call's capacity until the reading ends. */
final class HeldStream<T extends @Nullable Object> implements Spliterator<T> {
  private final Spliterator<? extends T> elements;
  private final Function<? super T, @Nullable TokenUsage> usageOf;
  private final Hold hold;
  private final Cleaner.Cleanable cleanable;

  /** Its thread starts with the first stream. */
  private static final class Collected {
    static final Cleaner CLEANER =
        Cleaner.create(Thread.ofVirtual().name("llm-bulkhead-cleaner").factory());
  }

  /** How the reading ended. */
  private enum End {
    EXHAUSTED,
    STOPPED,
    DROPPED
  }

  /** What must happen at the end. It must not refer to the stream, or that is never collected. */
  private static final class Hold implements Runnable {
    final Ticket ticket;
    final Stream<?> source;
    volatile End end = End.DROPPED;

    Hold(Ticket ticket, Stream<?> source) {
      this.ticket = ticket;
      this.source = source;
    }

    @Override
    public void run() {
      if (end == End.DROPPED) {
        ticket.bulkhead.leakedStreams.increment();
        // Closing may block, and the cleaner has other streams to see to.
        Thread.startVirtualThread(this::closeAndRelease);
      } else {
        closeAndRelease();
      }
    }

    private void closeAndRelease() {
      try {
        source.close();
      } finally {
        ticket.bulkhead.releases.release(ticket, null, end == End.EXHAUSTED);
      }
    }
  }

  private HeldStream(
      Ticket ticket,
      Stream<? extends T> source,
      Function<? super T, @Nullable TokenUsage> usageOf) {
    this.elements = source.spliterator();
    this.usageOf = usageOf;
    this.hold = new Hold(ticket, source);
    this.cleanable = Collected.CLEANER.register(this, hold);
  }

  static <T extends @Nullable Object> Stream<T> of(
      Ticket ticket,
      Stream<? extends T> source,
      Function<? super T, @Nullable TokenUsage> usageOf) {
    var held = new HeldStream<T>(ticket, source, usageOf);
    // A gatherer's finisher is the one hook that runs when a later stage short-circuits.
    Gatherer<T, Void, T> untilFinished =
        Gatherer.ofSequential(
            Gatherer.Integrator.<Void, T, T>ofGreedy(
                (_, element, downstream) -> held.push(element, downstream)),
            (_, _) -> held.end(End.STOPPED));
    return StreamSupport.stream(held, false)
        .gather(untilFinished)
        .onClose(() -> held.end(End.STOPPED));
  }

  private boolean push(T element, Gatherer.Downstream<? super T> downstream) {
    try {
      return downstream.push(element);
    } catch (Throwable thrown) {
      endAfter(thrown);
      throw thrown;
    }
  }

  @Override
  public boolean tryAdvance(Consumer<? super T> action) {
    try {
      if (hold.end == End.DROPPED
          && elements.tryAdvance(element -> action.accept(report(element)))) {
        return true;
      }
    } catch (Throwable thrown) {
      endAfter(thrown);
      throw thrown;
    } finally {
      Reference.reachabilityFence(this);
    }
    end(End.EXHAUSTED);
    return false;
  }

  @Override
  public void forEachRemaining(Consumer<? super T> action) {
    try {
      if (hold.end == End.DROPPED) {
        elements.forEachRemaining(element -> action.accept(report(element)));
      }
    } catch (Throwable thrown) {
      endAfter(thrown);
      throw thrown;
    }
    end(End.EXHAUSTED);
  }

  private T report(T element) {
    TokenUsage usage = hold.ticket.bulkhead.hooks.readUsage(usageOf, element);
    if (usage != null) {
      hold.ticket.reportUsage(usage);
    }
    return element;
  }

  private void endAfter(Throwable thrown) {
    try {
      end(End.STOPPED);
    } catch (RuntimeException closing) {
      thrown.addSuppressed(closing);
    }
  }

  private void end(End how) {
    if (hold.end == End.DROPPED) {
      hold.end = how;
    }
    cleanable.clean();
  }

  @Override
  public @Nullable Spliterator<T> trySplit() {
    return null;
  }

  @Override
  public long estimateSize() {
    return Long.MAX_VALUE;
  }

  @Override
  public int characteristics() {
    return ORDERED;
  }
}
