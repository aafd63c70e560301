package dev.llmbulkhead.wire.json;

import java.util.Arrays;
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
  private @Nullable Stencil stencil;
  private boolean hasReadWhole;

  /** Whether the parser that can pause is between values, with no part of a token pending. */
  private boolean atRest = true;

  private boolean broken;

  /** Creates a skimmer that tells {@code listener} of each object as it closes. */
  public Skimmer(Selection selection, Consumer<Skim> listener) {
    this.selection = selection;
    this.selector = new Selector(selection);
    this.listener = listener;
  }

  /** Reads more bytes. */
  public void accept(byte[] bytes, int from, int to) {
    if (from == to || (atRest && to - from == 1 && bytes[from] == '\n')) {
      return;
    }
    if (acceptWhole(bytes, from, to)) {
      return;
    }
    try {
      clipper.accept(bytes, from, to, this::parse);
    } catch (JacksonException | NumberFormatException e) {
      broken = true;
    }
    atRest = !broken && !isOpen() && (bytes[to - 1] == '\n' || bytes[to - 1] == '}');
  }

  /**
   * Reads bytes that may be exactly one short object, as most events are, faster than the parser
   * that can pause. If they are anything else, this returns false and nothing was read.
   */
  public boolean acceptWhole(byte[] bytes, int from, int to) {
    boolean fits = to - from <= MAX_STRING_BYTES && bytes[from] == '{' && bytes[to - 1] == '}';
    Skim skim = fits && atRest ? skimWhole(bytes, from, to) : null;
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
    if (!hasReadWhole) {
      // A plain reply is one object, and needs no stencil.
      hasReadWhole = true;
      return parseWhole(bytes, from, to, null);
    }
    Skim skim = stencil == null ? null : stencil.read(bytes, from, to);
    if (skim == null) {
      byte[] event = Arrays.copyOfRange(bytes, from, to);
      stencil = new Stencil(event);
      skim = parseWhole(event, 0, event.length, stencil);
    }
    return skim;
  }

  private @Nullable Skim parseWhole(byte[] bytes, int from, int to, @Nullable Stencil toCut) {
    try (JsonParser whole = WHOLE.createParser(ObjectReadContext.empty(), bytes, from, to - from)) {
      var once = new Selector(selection);
      Skim skim = null;
      for (JsonToken token; skim == null && (token = whole.nextToken()) != null; ) {
        if (toCut != null) {
          toCut.note(token, whole, once);
        }
        skim = once.take(token, whole, 0);
      }
      if (skim == null || whole.nextToken() != null) {
        return null;
      }
      if (toCut != null) {
        toCut.finish(skim);
      }
      return skim;
    } catch (JacksonException | NumberFormatException e) {
      return null;
    }
  }
}
