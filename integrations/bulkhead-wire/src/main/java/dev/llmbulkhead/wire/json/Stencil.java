package dev.llmbulkhead.wire.json;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/**
 * An event that has been parsed, against which later ones are read without parsing.
 *
 * <p>Most events of a stream repeat the one before, but for a few strings and numbers. So bytes are
 * compared, and only the values that differ are looked at. An event that differs in any other way,
 * or in a value that is not plain, is left to the parser.
 */
final class Stencil {
  private static final int MAX_DIGITS = 18;
  private static final int NOT_PLAIN = -1;

  /** Where a value stands that may differ, without its quotes. */
  private sealed interface Gap {
    int start();

    int end();
  }

  private record Text(int start, int end, boolean weighed, double tokens) implements Gap {}

  /** Its {@code keeper} puts a value in its place among the fields, if it has one. */
  private record Count(int start, int end, Number value, @Nullable Consumer<Number> keeper)
      implements Gap {}

  private final byte[] event;
  private final List<Gap> gaps = new ArrayList<>();
  private @Nullable JsonObject fields;
  private boolean hasOddText;

  Stencil(byte[] event) {
    this.event = event;
  }

  /** Notes a token of the event, before {@code selector} takes it. */
  void note(JsonToken token, JsonParser parser, Selector selector) {
    boolean kept = selector.use() == Selection.Use.KEEP;
    if (token == JsonToken.VALUE_STRING && !kept) {
      int start = startOf(parser) + 1;
      int end = endOfText(event, start, event.length);
      boolean weighed = selector.use() == Selection.Use.WEIGH;
      if (end == NOT_PLAIN) {
        hasOddText |= weighed;
      } else {
        gaps.add(new Text(start, end, weighed, weighed ? RoughTokens.in(event, start, end) : 0));
      }
    } else if (token == JsonToken.VALUE_NUMBER_INT) {
      Consumer<Number> keeper = selector.keeperOfFigure();
      if (keeper != null || !kept) {
        int start = startOf(parser);
        gaps.add(
            new Count(start, start + parser.getStringLength(), parser.getNumberValue(), keeper));
      }
    }
  }

  /** Takes what the event's tokens came to. Until then, nothing fits. */
  void finish(Skim skim) {
    fields = hasOddText ? null : skim.fields();
  }

  /** Returns what another event holds, or null if it does not fit. */
  @Nullable Skim read(byte[] bytes, int from, int to) {
    if (fields == null) {
      return null;
    }
    double tokens = 0;
    int shift = from; // From a place in our event to the same place in the other.
    int differsAt = firstDifference(0, bytes, shift, to);
    for (Gap gap : gaps) {
      if (differsAt < gap.start()) {
        return null;
      }
      int start = gap.start() + shift;
      boolean same = differsAt > gap.end();
      int end = same ? gap.end() + shift : endOf(gap, bytes, start, to);
      if (end == NOT_PLAIN) {
        return null;
      }
      if (gap instanceof Text text && text.weighed) {
        tokens += same ? text.tokens : RoughTokens.in(bytes, start, end);
      } else if (gap instanceof Count count && count.keeper != null) {
        count.keeper.accept(
            same ? count.value : Long.valueOf(new String(bytes, start, end - start, ISO_8859_1)));
      }
      if (!same) {
        shift = end - gap.end();
        differsAt = firstDifference(gap.end(), bytes, shift, to);
      }
    }
    return differsAt == Integer.MAX_VALUE ? new Skim(fields, tokens, false) : null;
  }

  private int firstDifference(int from, byte[] bytes, int shift, int to) {
    int same = Arrays.mismatch(event, from, event.length, bytes, from + shift, to);
    return same < 0 ? Integer.MAX_VALUE : from + same;
  }

  private static int startOf(JsonParser parser) {
    return (int) parser.currentTokenLocation().getByteOffset();
  }

  private static int endOf(Gap gap, byte[] bytes, int from, int to) {
    return gap instanceof Text ? endOfText(bytes, from, to) : endOfCount(bytes, from, to);
  }

  /** A plain string is valid UTF-8, and its escapes are of one letter. */
  private static int endOfText(byte[] bytes, int from, int to) {
    boolean ascii = true;
    for (int at = from; at < to; at++) {
      byte b = bytes[at];
      if (b == '"') {
        boolean valid = ascii || new String(bytes, from, at - from, UTF_8).indexOf('\uFFFD') < 0;
        return valid ? at : NOT_PLAIN;
      }
      boolean oddEscape = b == '\\' && (++at == to || "\"\\/bfnrt".indexOf(bytes[at]) < 0);
      if (oddEscape || (b >= 0 && b < ' ')) {
        break;
      }
      ascii &= b >= 0;
    }
    return NOT_PLAIN;
  }

  private static int endOfCount(byte[] bytes, int from, int to) {
    int end = from;
    while (end < to && bytes[end] >= '0' && bytes[end] <= '9') {
      end++;
    }
    int digits = end - from;
    return digits == 1 || (digits > 1 && digits <= MAX_DIGITS && bytes[from] != '0')
        ? end
        : NOT_PLAIN;
  }
}
