package dev.llmbulkhead.wire.json;

import java.util.Optional;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.async.ByteArrayFeeder;
import tools.jackson.core.exc.StreamConstraintsException;

/**
 * Reads one JSON object from bytes cut anywhere, in bounded memory. Past its bounds it keeps the
 * heads of strings, and then only the settings near the root, and notes the rest as {@link
 * Omissions}.
 */
public final class BoundedTree {
  private static final int WHOLE_STRINGS_BYTES = 1 << 20;

  /** Enough for the header of most images. */
  private static final int HEAD_BYTES = 2048;

  private static final int MAX_CHARS = WHOLE_STRINGS_BYTES * 3 / 2;
  private static final int MAX_TOKENS = 50_000;
  private static final int MAX_DEPTH = 128;

  /** As in {@code generationConfig.maxOutputTokens}. */
  private static final int SETTINGS_DEPTH = 2;

  private static final int MAX_LATE_SETTINGS = 200;

  private final TreeBuilder tree = new TreeBuilder();
  private final long declaredBytes;
  private @Nullable JsonParser parser;
  private final @Nullable StringClipper clipper;
  private final ClippedMedia media = new ClippedMedia();
  private @Nullable Omissions omissions;
  private @Nullable String fault;
  private String member = "";
  private long position;
  private long keptChars;
  private int lateSettings;
  private int omittedDepth;
  private boolean whole;

  /** Starts on a body of a length, which is negative if it is not known. */
  public BoundedTree(long declaredBytes) {
    this.declaredBytes = declaredBytes;
    boolean small = declaredBytes >= 0 && declaredBytes <= WHOLE_STRINGS_BYTES;
    clipper = small ? null : new StringClipper(HEAD_BYTES, WHOLE_STRINGS_BYTES, this::omitTail);
  }

  /** Reads more bytes. After a fault it reads nothing. */
  public void accept(byte[] bytes, int from, int to) {
    if (clipper == null) {
      parse(bytes, from, to);
    } else if (fault == null) {
      clipper.accept(bytes, from, to, this::keep);
    }
  }

  /**
   * Ends the body, and returns words that complete "the body ..." if it is not one JSON object.
   * Jackson's own message is left out, since it may quote the prompt.
   */
  public Optional<String> end() {
    try (JsonParser ending = parser) {
      if (fault == null && ending instanceof ByteArrayFeeder feeder) {
        feeder.endOfInput();
        readTokens(ending);
      }
    }
    return Optional.ofNullable(fault == null && position == 0 ? "is empty" : fault);
  }

  /** Returns the object, or after a fault as much of it as came before. */
  public JsonObject root() {
    return tree.value() instanceof JsonObject object ? object : new JsonObject();
  }

  /** Returns what was left out of the object, if anything was. */
  public Optional<Omissions> omissions() {
    return Optional.ofNullable(omissions);
  }

  private void keep(byte[] bytes, int from, int to) {
    media.accept(bytes, from, to, false);
    parse(bytes, from, to);
  }

  private void parse(byte[] bytes, int from, int to) {
    if (fault != null || from == to) {
      return;
    }
    if (parser == null) {
      // The parser that cannot pause is faster, and most bodies come in one piece.
      boolean allAtHand =
          clipper == null && to - from == declaredBytes && isBraced(bytes, from, to);
      parser =
          allAtHand ? RequestParsers.of(bytes, from, to) : RequestParsers.forLength(declaredBytes);
    } else if (!(parser instanceof ByteArrayFeeder)) {
      fault = "goes on after its declared length";
      return;
    }
    if (parser instanceof ByteArrayFeeder feeder) {
      feeder.feedInput(bytes, from, to);
    }
    readTokens(parser);
  }

  private static boolean isBraced(byte[] bytes, int from, int to) {
    return bytes[from] == '{' && bytes[to - 1] == '}';
  }

  private void readTokens(JsonParser parser) {
    try {
      JsonToken token;
      while (fault == null
          && (token = parser.nextToken()) != null
          && token != JsonToken.NOT_AVAILABLE) {
        if (whole) {
          fault = "goes on after its JSON object";
        } else if (position++ == 0 && token != JsonToken.START_OBJECT) {
          fault = "is not a JSON object";
        } else {
          take(token, parser);
        }
      }
    } catch (StreamConstraintsException | NumberFormatException tooLong) {
      fault =
          parser.streamReadContext().getNestingDepth() >= RequestParsers.MAX_DEPTH
              ? "is nested more than " + RequestParsers.MAX_DEPTH + " deep"
              : "holds a number or a name that is too long";
    } catch (JacksonException e) {
      var at = e.getLocation();
      fault =
          "is not valid JSON"
              + (at == null ? "" : " at line " + at.getLineNr() + ", column " + at.getColumnNr());
    }
  }

  private void take(JsonToken token, JsonParser parser) {
    long tailBytes = clipper == null ? 0 : clipper.takeClipped();
    if (tailBytes > 0) {
      omitted().endTail(position, member, parser.getString(), tailBytes);
    }
    if (token == JsonToken.PROPERTY_NAME) {
      member = parser.currentName();
    }
    if (omittedDepth == 0 && (token.isStructEnd() || hasRoomFor(token))) {
      keptChars += parser.getStringLength();
      whole = tree.add(token, parser);
      if (tailBytes > 0 && !Omissions.isText(member, parser.getString())) {
        tree.noteSize(media.take(parser.getStringLength() + tailBytes));
      }
    } else {
      omitted().token(position, member, token, parser.getString());
      omittedDepth += token.isStructStart() ? 1 : token.isStructEnd() ? -1 : 0;
    }
  }

  private boolean hasRoomFor(JsonToken token) {
    if (position <= MAX_TOKENS && keptChars <= MAX_CHARS) {
      return !token.isStructStart() || tree.depth() < MAX_DEPTH;
    }
    // The model and the cap may stand after the prompt.
    boolean setting = tree.depth() <= SETTINGS_DEPTH && tree.isInObject();
    return setting
        && (token == JsonToken.PROPERTY_NAME
            || lateSettings++ < MAX_LATE_SETTINGS
            || member.equals("model"));
  }

  private void omitTail(byte[] bytes, int from, int to) {
    media.accept(bytes, from, to, true);
    omitted().tail(bytes, from, to);
  }

  private Omissions omitted() {
    if (omissions == null) {
      omissions = new Omissions();
    }
    return omissions;
  }
}
