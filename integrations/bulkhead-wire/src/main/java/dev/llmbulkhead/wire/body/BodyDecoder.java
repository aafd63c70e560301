package dev.llmbulkhead.wire.body;

import dev.llmbulkhead.wire.json.Selection;
import org.jspecify.annotations.Nullable;

/**
 * Takes a reply's body apart. The first byte tells its form; the headers cannot, since some clients
 * decompress and leave {@code Content-Encoding} in place.
 */
public final class BodyDecoder {
  private static final byte GZIP = 0x1f;
  private static final byte ZLIB = 0x78;

  /** The top byte of the length of a message, which is below 16 MiB. */
  private static final byte AWS_EVENTS = 0;

  private final Selection selection;
  private final BodyListener listener;
  private final TextFraming text;
  private @Nullable Layer outermost;

  /** Creates a decoder for one body. */
  public BodyDecoder(Selection selection, BodyListener listener) {
    this.selection = selection;
    this.listener = listener;
    this.text = new TextFraming(selection, listener);
  }

  /** Reads more of the body. */
  public void accept(byte[] bytes, int from, int to) {
    if (from == to) {
      return;
    }
    if (outermost == null) {
      outermost =
          switch (bytes[from]) {
            case GZIP -> Inflating.gzip(text);
            case ZLIB -> Inflating.zlib(text);
            case AWS_EVENTS -> new AwsEventFraming(selection, listener);
            default -> text;
          };
    }
    outermost.accept(bytes, from, to);
  }

  /** Reads a server-sent event that the client has already split off. */
  public void event(String name, String data) {
    text.event(name, data);
  }

  /** Reads what the body's last line left open, and frees native memory. */
  public void close() {
    if (outermost != null) {
      outermost.close();
    }
    text.flush();
  }
}
