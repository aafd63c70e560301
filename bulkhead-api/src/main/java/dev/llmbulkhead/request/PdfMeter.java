package dev.llmbulkhead.request;

import dev.llmbulkhead.pdf.PdfScan;
import java.io.OutputStream;

/**
 * Measures a PDF as it is written here, for one that a request will not hold inline: an upload, or
 * a file too large to keep. Give the result to {@link Block.Opaque#withSize}.
 *
 * <p>It keeps a few megabytes at most, takes time in proportion to the file's length, and no
 * content makes it throw. It is for one thread at a time.
 */
public final class PdfMeter extends OutputStream {
  private final PdfScan scan = new PdfScan();
  private long bytes;

  /** Starts on a file. */
  public PdfMeter() {}

  @Override
  public void write(int b) {
    bytes++;
    scan.accept(b & 0xFF);
  }

  /** Returns what has been found so far. */
  public MediaSize.Measured size() {
    return new MediaSize.Measured(bytes, scan.pages(), scan.letters());
  }
}
