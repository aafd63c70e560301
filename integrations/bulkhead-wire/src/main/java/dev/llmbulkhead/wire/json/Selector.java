package dev.llmbulkhead.wire.json;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** Follows a parser's tokens, and gathers what a {@link Selection} names of each object. */
final class Selector {
  /**
   * Bounds one kept value, or all of them if all are kept, in chars with {@link #TOKEN_OVERHEAD}
   * more for each token.
   */
  private static final int MAX_KEPT = 512 * 1024;

  private static final int TOKEN_OVERHEAD = 32;
  private static final int MAX_COLLECTED = 128;
  private static final int COLLECTED_HEAD = 256;

  private final ArrayDeque<Selection> open = new ArrayDeque<>();
  private final Selection root;

  private Selection next;
  private @Nullable TreeBuilder kept;
  private int keptSize;
  private JsonObject fields = new JsonObject();
  private double textTokens;

  Selector(Selection selection) {
    this.root = selection;
    this.next = selection;
  }

  /**
   * Takes the parser's current token, and returns what was found if that closes an object.
   *
   * @param clipped how many bytes were left out of a string
   */
  @Nullable Skim take(JsonToken token, JsonParser parser, long clipped) {
    if (kept != null) {
      keep(kept, token, parser);
    } else if (token == JsonToken.PROPERTY_NAME) {
      next = open.element().child(parser.currentName());
    } else if (token.isStructEnd()) {
      return close(token);
    } else if (next.use == Selection.Use.KEEP) {
      keptSize = root.use == Selection.Use.KEEP_MEMBERS ? keptSize : 0;
      if (token != JsonToken.VALUE_NULL) {
        kept = new TreeBuilder();
        keep(kept, token, parser);
      }
    } else if (token.isStructStart()) {
      open.push(next);
    } else if (token == JsonToken.VALUE_STRING && next.use == Selection.Use.WEIGH) {
      textTokens += RoughTokens.in(parser.getString()) + (double) clipped * RoughTokens.PER_BYTE;
    }
    return null;
  }

  /** Returns what becomes of a value that comes next. */
  Selection.Use use() {
    return kept == null ? next.use : Selection.Use.KEEP;
  }

  /** Returns what replaces the next value, if that is a direct member of a kept object. */
  @Nullable Consumer<Number> keeperOfFigure() {
    return kept == null ? null : kept.setterAtRoot();
  }

  boolean isOpen() {
    return !open.isEmpty();
  }

  /** Says whether a value is too large to keep, which makes this of no further use. */
  boolean isOverfull() {
    return keptSize > MAX_KEPT;
  }

  private @Nullable Skim close(JsonToken token) {
    Selection closed = open.pop();
    next = open.isEmpty() ? root : open.element();
    if (!closed.equals(root) || token != JsonToken.END_OBJECT) {
      return null;
    }
    Skim skim = new Skim(fields, textTokens, !open.isEmpty());
    fields = new JsonObject();
    textTokens = 0;
    keptSize = 0;
    return skim;
  }

  private void collect(@Nullable Object value) {
    List<Object> all = new ArrayList<>(fields.get(next.path) instanceof List<?> l ? l : List.of());
    if (value instanceof String text && all.size() < MAX_COLLECTED) {
      all.add(text.substring(0, Math.min(text.length(), COLLECTED_HEAD)));
      fields.put(next.path, all);
    }
  }

  private void keep(TreeBuilder tree, JsonToken token, JsonParser parser) {
    keptSize += TOKEN_OVERHEAD + parser.getStringLength();
    if (tree.add(token, parser)) {
      if (next.collects) {
        collect(tree.value());
      } else if (tree.value() != null) {
        fields.put(next.path, tree.value());
      }
      kept = null;
    }
  }
}
