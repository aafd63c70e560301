package dev.llmbulkhead.wire.json;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.TokenStreamFactory;
import tools.jackson.core.async.ByteArrayFeeder;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;
import tools.jackson.core.util.JsonRecyclerPools;

/**
 * Reads a run of JSON objects from bytes cut anywhere, and keeps of each only what a {@link
 * Selection} names, in bounded memory. After bad JSON it is of no further use.
 */
public final class Skimmer {
  private static final int MAX_STRING_BYTES = 8192;

  // Names are not canonicalised, as that table would grow with the stream. Buffers are not pooled,
  // as a stream holds them for long and may be dropped at any point.
  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .disable(TokenStreamFactory.Feature.CANONICALIZE_PROPERTY_NAMES)
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .recyclerPool(JsonRecyclerPools.nonRecyclingPool())
          .streamReadConstraints(
              StreamReadConstraints.builder().maxStringLength(4 * MAX_STRING_BYTES).build())
          .build();

  // For short objects that are at hand. Its table of names is shared, and so takes only short ones.
  private static final JsonFactory WHOLE =
      JsonFactory.builder()
          .disable(TokenStreamFactory.Feature.CHARSET_DETECTION)
          .streamReadConstraints(StreamReadConstraints.builder().maxNameLength(128).build())
          .build();

  private final StringClipper clipper =
      new StringClipper(MAX_STRING_BYTES, 0, (bytes, from, to) -> {});
  private final Selection selection;
  private final Selector selector;
  private final Consumer<Skim> listener;
  private @Nullable JsonParser pausing;
  private boolean broken;

  /** Creates a skimmer that tells {@code listener} of each object as it closes. */
  public Skimmer(Selection selection, Consumer<Skim> listener) {
    this.selection = selection;
    this.selector = new Selector(selection);
    this.listener = listener;
  }

  /** Reads more bytes. */
  public void accept(byte[] bytes, int from, int to) {
    try {
      clipper.accept(bytes, from, to, this::parse);
    } catch (JacksonException | NumberFormatException e) {
      broken = true;
    }
  }

  /**
   * Reads bytes that may be exactly one short object, as most events are, with a faster parser than
   * the one that can pause. If they are anything else, this returns false and nothing was read.
   */
  public boolean acceptWhole(byte[] bytes, int from, int to) {
    boolean fits = to - from <= MAX_STRING_BYTES && bytes[from] == '{';
    Skim skim = fits && !broken && !isOpen() ? skimWhole(bytes, from, to) : null;
    if (skim != null) {
      listener.accept(skim);
    }
    return skim != null;
  }

  /** Says whether a value has begun and not ended. */
  public boolean isOpen() {
    return selector.isOpen() || clipper.inString();
  }

  /** Says whether bad JSON was met. */
  public boolean isBroken() {
    return broken;
  }

  private void parse(byte[] bytes, int from, int to) {
    if (broken || from == to) {
      return;
    }
    if (pausing == null) {
      pausing = FACTORY.createNonBlockingByteArrayParser(ObjectReadContext.empty());
    }
    JsonParser parser = pausing;
    ((ByteArrayFeeder) parser.nonBlockingInputFeeder()).feedInput(bytes, from, to);
    for (JsonToken token; !broken && (token = parser.nextToken()) != JsonToken.NOT_AVAILABLE; ) {
      Skim skim = selector.take(token, parser, clipper.takeClipped());
      broken = selector.isOverfull();
      if (skim != null) {
        listener.accept(skim);
      }
    }
  }

  private @Nullable Skim skimWhole(byte[] bytes, int from, int to) {
    try (JsonParser whole = WHOLE.createParser(ObjectReadContext.empty(), bytes, from, to - from)) {
      var once = new Selector(selection);
      for (JsonToken token; (token = whole.nextToken()) != null; ) {
        Skim skim = once.take(token, whole, 0);
        if (skim != null) {
          return whole.nextToken() == null ? skim : null;
        }
      }
      return null;
    } catch (JacksonException | NumberFormatException e) {
      return null;
    }
  }
}
