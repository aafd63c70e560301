package dev.llmbulkhead.pdf;

import java.io.ByteArrayOutputStream;
import java.util.EnumMap;
import java.util.Map;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;
import org.jspecify.annotations.Nullable;

/**
 * Reads a PDF once, from front to back. So it needs no table of offsets, which may be damaged, and
 * suits a file that is only passing through.
 *
 * <p>How much it unpacks is bounded by how much it has been given, so that its time is linear in
 * the file's length whatever the file holds. It keeps one stream at a time, and only its head.
 */
public final class PdfScan {
  private static final String END = "endstream";
  private static final int KB = 1024;

  /** What a stream is read for, and the bounds on that. */
  private enum Use {
    OBJECTS(1024 * KB, 4096 * KB, 32, 32 * 1024 * KB),
    TEXT(64 * KB, 128 * KB, 0.5, 8 * 1024 * KB);

    private static final int HEAD_START = 128 * KB;

    final int mostKept;
    final int mostUnpacked;
    private final double perFileByte;
    private final int mostInAll;

    Use(int mostKept, int mostUnpacked, double perFileByte, int mostInAll) {
      this.mostKept = mostKept;
      this.mostUnpacked = mostUnpacked;
      this.perFileByte = perFileByte;
      this.mostInAll = mostInAll;
    }

    long allowanceAt(long position) {
      return Math.min(mostInAll, HEAD_START + (long) (position * perFileByte));
    }
  }

  private final PageTree tree = new PageTree();
  private final ShownText text = new ShownText();
  private final Lexer lexer = new Lexer(new ObjectParser(tree, Dictionary.NONE, this::beginStream));
  private final Map<Use, Long> unpacked = new EnumMap<>(Use.class);
  private long position;
  private int contentStreams;

  // The stream that is going by, if one is.
  private @Nullable Dictionary stream;
  private @Nullable Use use;
  private @Nullable ByteArrayOutputStream kept;
  private long streamStart;
  private int statedLength;
  private int endMatched;

  /** Takes the file's next byte. */
  public void accept(int b) {
    position++;
    Dictionary current = stream;
    if (current == null) {
      lexer.accept(b);
      return;
    }
    long length = position - streamStart;
    if (kept != null && use != null && length <= use.mostKept && (length > 1 || b != '\n')) {
      kept.write(b);
    }
    // A stated length is trusted, since an attached file may have streams of its own.
    if (length > statedLength) {
      endMatched = b == END.charAt(endMatched) ? endMatched + 1 : b == 'e' ? 1 : 0;
      if (endMatched == END.length()) {
        endStream(current, length - END.length());
      }
    }
  }

  /**
   * Returns the pages, or 0 if nothing tells. Where the page tree is encrypted, this counts the
   * streams that could be a page's content, of which most pages have one.
   */
  public int pages() {
    return tree.count(contentStreams);
  }

  /** Returns about how many letters the pages show, or 0 if they cannot be read. */
  public long letters() {
    return text.letters();
  }

  private void beginStream(Dictionary entries) {
    stream = entries;
    streamStart = position;
    statedLength = entries.number("/Length");
    endMatched = 0;
    boolean content = entries.size() == (entries.has("/Filter") ? 2 : 1);
    contentStreams += content ? 1 : 0;
    if (entries.text("/Type").equals("/ObjStm")) {
      use = Use.OBJECTS;
    } else {
      use = content || entries.text("/Subtype").equals("/Form") ? Use.TEXT : null;
    }
    kept = use != null && room(use) > 0 ? new ByteArrayOutputStream() : null;
  }

  private long room(Use purpose) {
    return purpose.allowanceAt(position) - unpacked.getOrDefault(purpose, 0L);
  }

  private void endStream(Dictionary entries, long length) {
    if (use == Use.TEXT) {
      text.met(length);
    }
    if (kept != null && use != null) {
      // A sample of text takes a stream whole, since its start is unlike the rest.
      long most = use == Use.TEXT ? use.mostUnpacked : Math.min(room(use), use.mostUnpacked);
      byte[] head = kept.toByteArray();
      Unpacked read = unpack(head, entries.text("/Filter"), (int) most);
      unpacked.merge(use, (long) read.data.length, Long::sum);
      if (use == Use.TEXT) {
        text.read(
            read.data,
            read.packedBytes == head.length && length <= use.mostKept ? length : read.packedBytes);
      } else {
        ObjectParser.readPacked(read.data, entries.number("/First"), tree);
      }
    }
    stream = null;
    kept = null;
  }

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Unpacked(byte[] data, long packedBytes) {}

  /** Stops at damage, and gives nothing of a stream that is encrypted or packed in another way. */
  private static Unpacked unpack(byte[] packed, String filter, int most) {
    if (!filter.equals("/FlateDecode")) {
      return new Unpacked(filter.isEmpty() ? packed : new byte[0], packed.length);
    }
    var inflater = new Inflater();
    var data = new ByteArrayOutputStream();
    try {
      inflater.setInput(packed);
      byte[] piece = new byte[4 * KB];
      for (int length; data.size() < most && (length = inflater.inflate(piece)) > 0; ) {
        data.write(piece, 0, length);
      }
      return new Unpacked(
          data.toByteArray(), inflater.finished() ? packed.length : inflater.getBytesRead());
    } catch (DataFormatException unreadable) {
      return new Unpacked(data.toByteArray(), packed.length);
    } finally {
      inflater.end();
    }
  }
}
