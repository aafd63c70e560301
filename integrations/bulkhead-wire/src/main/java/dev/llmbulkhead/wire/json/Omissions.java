package dev.llmbulkhead.wire.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Set;
import tools.jackson.core.JsonToken;

/** Stands for what was left out of a request: roughly its tokens, and exactly its digest. */
public final class Omissions {
  /** A model reads these as text, whatever they look like. */
  private static final Set<String> TEXT_MEMBERS =
      Set.of("text", "content", "prompt", "input", "inputText", "system", "instructions");

  private final ByteBuffer marker = ByteBuffer.allocate(3 * Long.BYTES);
  private final MessageDigest digest;
  private double tokens;

  Omissions() {
    try {
      digest = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JDK has SHA-256", e);
    }
  }

  /** Takes more of the tail of a string. */
  void tail(byte[] bytes, int from, int to) {
    digest.update(bytes, from, to - from);
  }

  /** Ends the tail of the string that is the body's {@code position}th token. */
  void endTail(long position, String member, String head, long tailBytes) {
    mark(position, -1, tailBytes);
    tokens += isText(member, head) ? (double) tailBytes * RoughTokens.PER_BYTE : 0;
  }

  /** Takes a whole token of JSON. A number in a prompt is a token id. */
  void token(long position, String member, JsonToken token, String text) {
    byte[] named = (member + '\0' + text).getBytes(UTF_8);
    digest.update(named);
    mark(position, token.id(), named.length);
    if (token == JsonToken.VALUE_STRING) {
      tokens += isText(member, text) ? RoughTokens.in(text) : 0;
    } else if (token.isScalarValue() || token == JsonToken.START_OBJECT) {
      tokens++;
    }
  }

  /** Returns roughly how many tokens the omitted text has. Media counts for nothing. */
  public long tokens() {
    return (long) Math.ceil(tokens);
  }

  /** Returns the digest. Call it once. */
  public String digest() {
    return HexFormat.of().formatHex(digest.digest());
  }

  private void mark(long position, int kind, long length) {
    digest.update(marker.clear().putLong(position).putLong(kind).putLong(length).array());
  }

  /** A PDF is none, even if its base64 is broken into lines. */
  static boolean isText(String member, String value) {
    return TEXT_MEMBERS.contains(member)
        || !(RoughTokens.looksEncoded(value) || value.startsWith("JVBERi0"));
  }
}
