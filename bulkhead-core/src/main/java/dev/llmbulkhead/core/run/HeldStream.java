package dev.llmbulkhead.core.run;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.engine.CallHandle;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Outcome;
import dev.llmbulkhead.core.engine.Ticket;
import java.lang.ref.Reference;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Objects;
import java.util.Set;
import java.util.Spliterator;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.BaseStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/** A reply that is read as a stream, and holds its call's capacity until the reading ends. */
final class HeldStream<T extends @Nullable Object> implements Spliterator<T> {
  /** The operations that return no stream, and yet do not read it to an end. */
  private static final Set<String> LAZY = Set.of("iterator", "spliterator", "isParallel");

  private final Engine engine;
  private final Ticket ticket;
  private final Call call;
  private final Stream<?> source;
  private final Spliterator<? extends T> elements;
  private final Function<? super T, @Nullable TokenUsage> usageOf;
  private final Registration watch;
  private final AtomicBoolean ended = new AtomicBoolean();
  private long read;

  private HeldStream(
      Engine engine,
      Ticket ticket,
      Stream<? extends T> source,
      Function<? super T, @Nullable TokenUsage> usageOf) {
    this.engine = engine;
    this.ticket = ticket;
    this.call = new CallHandle(engine, ticket);
    this.source = source;
    this.elements = source.spliterator();
    this.usageOf = usageOf;
    this.watch =
        Dropped.watch(
            this,
            () -> {
              try {
                source.close();
              } finally {
                engine.reclaim(ticket, true);
              }
            });
  }

  @SuppressWarnings("unchecked") // The proxy has the type of the stream that it wraps.
  static <T extends @Nullable Object> Stream<T> of(
      Engine engine,
      Ticket ticket,
      Stream<? extends T> source,
      Function<? super T, @Nullable TokenUsage> usageOf) {
    var held = new HeldStream<T>(engine, ticket, source, usageOf);
    Stream<T> stream = StreamSupport.stream(held, false).onClose(() -> held.end(Outcome.STOPPED));
    return (Stream<T>) held.endingWithItsResult(stream, Stream.class);
  }

  /**
   * Wraps a stream, and those derived from it, to end the call with any terminal operation. A
   * source is not told when one short-circuits, and Java 21 has no other hook.
   */
  @SuppressWarnings("ReferenceEquality") // A stream equals only itself.
  private Object endingWithItsResult(Object stream, Class<?> type) {
    return Proxy.newProxyInstance(
        HeldStream.class.getClassLoader(),
        new Class<?>[] {type},
        (proxy, method, arguments) -> {
          if (method.getName().equals("equals")) {
            return proxy == arguments[0];
          }
          Class<?> returned = method.getReturnType();
          boolean intermediate = BaseStream.class.isAssignableFrom(returned);
          boolean terminal =
              !intermediate
                  && method.getDeclaringClass() != Object.class
                  && !LAZY.contains(method.getName());
          try {
            Object result = method.invoke(stream, arguments);
            if (terminal) {
              end(Outcome.STOPPED);
            }
            return intermediate
                ? endingWithItsResult(result, type.isInstance(result) ? type : returned)
                : result;
          } catch (InvocationTargetException e) {
            Throwable thrown = Objects.requireNonNull(e.getCause());
            if (terminal) {
              endAfter(thrown);
            }
            throw thrown;
          }
        });
  }

  @Override
  public boolean tryAdvance(Consumer<? super T> action) {
    try {
      if (!ended.get() && elements.tryAdvance(element -> action.accept(report(element)))) {
        return true;
      }
    } catch (Throwable thrown) {
      endAfter(thrown);
      throw thrown;
    } finally {
      Reference.reachabilityFence(this);
    }
    end(Outcome.FINISHED);
    return false;
  }

  @Override
  public void forEachRemaining(Consumer<? super T> action) {
    try {
      if (!ended.get()) {
        elements.forEachRemaining(element -> action.accept(report(element)));
      }
    } catch (Throwable thrown) {
      endAfter(thrown);
      throw thrown;
    }
    end(Outcome.FINISHED);
  }

  private T report(T element) {
    ticket.hasRead(++read);
    TokenUsage usage = engine.errors().readUsage(usageOf, element);
    if (usage != null) {
      call.reportUsage(usage);
    }
    return element;
  }

  private void endAfter(Throwable thrown) {
    try {
      end(read == 0 ? Outcome.of(thrown) : Outcome.STOPPED);
    } catch (RuntimeException closing) {
      thrown.addSuppressed(closing);
    }
  }

  private void end(Outcome outcome) {
    if (!ended.getAndSet(true)) {
      try {
        source.close();
      } finally {
        engine.end(ticket, outcome, null);
        watch.close();
        Reference.reachabilityFence(this);
      }
    }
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
