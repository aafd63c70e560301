package dev.llmbulkhead.wire.json;

import java.util.ArrayDeque;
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
  /** Bounds one kept value, in chars with {@link #TOKEN_OVERHEAD} more for each token. */
  private static final int MAX_KEPT = 512 * 1024;

  private static final int TOKEN_OVERHEAD = 32;

  // Tokens for each char, by the length of its UTF-8. They serve only until real usage arrives.
  private static final double ONE_BYTE_TOKENS = 0.25;
  private static final double TWO_BYTE_TOKENS = 0.35;
  private static final double THREE_BYTE_TOKENS = 0.7;

  // Names are not canonicalised, as that table would grow with the stream. Buffers are not pooled,
  // as a stream holds them for long and may be dropped at any point.
  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .disable(TokenStreamFactory.Feature.CANONICALIZE_PROPERTY_NAMES)
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .recyclerPool(JsonRecyclerPools.nonRecyclingPool())
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxStringLength(4 * StringClipper.MAX_STRING_BYTES)
                  .build())
          .build();

  private final JsonParser parser =
      FACTORY.createNonBlockingByteArrayParser(ObjectReadContext.empty());
  private final StringClipper clipper = new StringClipper();
  private final ArrayDeque<Selection> open = new ArrayDeque<>();
  private final Selection root;
  private final Consumer<Skim> listener;

  private Selection next;
  private @Nullable TreeBuilder kept;
  private int keptSize;
  private JsonObject fields = new JsonObject();
  private double textTokens;
  private boolean broken;

  /** Creates a skimmer that tells {@code listener} of each object as it closes. */
  public Skimmer(Selection selection, Consumer<Skim> listener) {
    this.root = selection;
    this.next = selection;
    this.listener = listener;
  }

  /** Reads more bytes. */
  public void accept(byte[] bytes, int from, int to) {
    try {
      clipper.accept(bytes, from, to, this::parse);
    } catch (JacksonException | NumberFormatException _) {
      broken = true;
    }
  }

  /** Says whether a value has begun and not ended. */
  public boolean isOpen() {
    return !open.isEmpty() || clipper.inString();
  }

  /** Says whether bad JSON was met. */
  public boolean isBroken() {
    return broken;
  }

  private void parse(byte[] bytes, int from, int to) {
    if (broken || from == to) {
      return;
    }
    ((ByteArrayFeeder) parser.nonBlockingInputFeeder()).feedInput(bytes, from, to);
    for (JsonToken token; !broken && (token = parser.nextToken()) != JsonToken.NOT_AVAILABLE; ) {
      long clipped = clipper.takeClipped();
      if (kept != null) {
        keep(kept, token);
      } else {
        select(token, clipped);
      }
    }
  }

  private void select(JsonToken token, long clipped) {
    if (token == JsonToken.PROPERTY_NAME) {
      next = open.element().child(parser.currentName());
    } else if (token.isStructEnd()) {
      close(token);
    } else if (next.use == Selection.Use.KEEP) {
      kept = new TreeBuilder();
      keptSize = 0;
      keep(kept, token);
    } else if (token.isStructStart()) {
      open.push(next);
    } else if (token == JsonToken.VALUE_STRING && next.use == Selection.Use.WEIGH) {
      textTokens += weigh(parser.getString()) + (double) clipped * ONE_BYTE_TOKENS;
    }
  }

  private void close(JsonToken token) {
    Selection closed = open.pop();
    next = open.isEmpty() ? root : open.element();
    if (closed.equals(root) && token == JsonToken.END_OBJECT) {
      Skim skim = new Skim(fields, textTokens, !open.isEmpty());
      fields = new JsonObject();
      textTokens = 0;
      listener.accept(skim);
    }
  }

  private void keep(TreeBuilder tree, JsonToken token) {
    keptSize += TOKEN_OVERHEAD + parser.getStringLength();
    broken = keptSize > MAX_KEPT;
    if (tree.add(token, parser)) {
      if (tree.value() != null) {
        fields.put(next.path, tree.value());
      }
      kept = null;
    }
  }

  private static double weigh(String text) {
    double tokens = 0;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      tokens += c < 0x80 ? ONE_BYTE_TOKENS : c < 0x800 ? TWO_BYTE_TOKENS : THREE_BYTE_TOKENS;
    }
    return tokens;
  }
}
