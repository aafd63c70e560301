package dev.llmbulkhead.wire.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skim;
import dev.llmbulkhead.wire.json.Skimmer;
import java.nio.ByteBuffer;
import java.util.Base64;

/**
 * Finds the JSON in Bedrock's binary event stream. A message is its length, the length of its
 * headers and a checksum, four bytes each, then the headers, the payload and another checksum. The
 * checksums are left to the client.
 */
final class AwsEventFraming implements Layer {
  private static final int PRELUDE_BYTES = 12;
  private static final int CHECKSUM_BYTES = 4;
  private static final int MAX_HEADER_BYTES = 1024;

  /** The name of the header that marks a failure, with the byte that says its value is a string. */
  private static final String EXCEPTION_TYPE = ":exception-type\7";

  private final Selection selection;
  private final BodyListener listener;
  private final ByteBuffer head = ByteBuffer.allocate(PRELUDE_BYTES + MAX_HEADER_BYTES);
  private Skimmer json;
  private int position;
  private boolean corrupt;

  AwsEventFraming(Selection selection, BodyListener listener) {
    this.selection = selection;
    this.listener = listener;
    this.json = new Skimmer(selection, this::payload);
  }

  @Override
  public void accept(byte[] bytes, int from, int to) {
    for (int at = from; at < to && !corrupt; ) {
      int length = position < PRELUDE_BYTES ? Integer.MAX_VALUE : head.getInt(0);
      int payloadStart = PRELUDE_BYTES + (position < PRELUDE_BYTES ? 0 : head.getInt(4));
      int payloadEnd = length - CHECKSUM_BYTES;
      if (length < 0 || payloadStart < PRELUDE_BYTES || payloadStart > payloadEnd) {
        corrupt = true;
        return;
      }
      int partEnd =
          position < payloadStart ? payloadStart : position < payloadEnd ? payloadEnd : length;
      int count = Math.min(to - at, partEnd - position);
      if (position < payloadStart) {
        head.put(bytes, at, Math.min(count, head.remaining()));
      } else if (position < payloadEnd) {
        json.accept(bytes, at, at + count);
      }
      at += count;
      position += count;
      if (position == length) {
        endMessage();
      }
    }
  }

  private void endMessage() {
    String headers = new String(head.array(), 0, head.position(), ISO_8859_1);
    int name = headers.indexOf(EXCEPTION_TYPE);
    int value = name + EXCEPTION_TYPE.length() + Short.BYTES;
    if (name >= 0 && value <= headers.length()) {
      int end = Math.min(headers.length(), value + head.getChar(value - Short.BYTES));
      listener.errorEvent(headers.substring(value, end));
    }
    if (json.isOpen() || json.isBroken()) {
      json = new Skimmer(selection, this::payload);
    }
    head.clear();
    position = 0;
  }

  /** InvokeModel wraps each of the model's own events in base64, under {@code bytes}. */
  private void payload(Skim skim) {
    if (!(skim.fields().get("bytes") instanceof String wrapped)) {
      listener.object(skim, false);
      return;
    }
    try {
      byte[] event = Base64.getDecoder().decode(wrapped);
      new Skimmer(selection, inner -> listener.object(inner, false)).accept(event, 0, event.length);
    } catch (IllegalArgumentException e) {
      // An event that is mangled, or was clipped for its length, is lost alone.
    }
  }
}
