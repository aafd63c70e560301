package dev.llmbulkhead.request;

import dev.llmbulkhead.pdf.PdfScan;
import java.io.OutputStream;

/**
 * Measures a PDF as it is written here, for one that a request will not hold inline: an upload, or
 * a file too large to keep. Give the result to {@link Block.Opaque#withSize}.
 *
 * <p>It keeps a few megabytes at most, takes time in proportion to the file's length, and no
 * content makes it throw. It is for one thread at a time.
 *
 * <table>
 * <caption>Where a PDF's figures come from</caption>
 * <tr><th>Figure <th>Comes from
 * <tr><td>Pages <td>The page tree, wherever it is: compressed object streams and later updates
 *     included. If it is encrypted: a linearized file's count, else the number of content
 *     streams.
 * <tr><td>Text <td>The letters that a sample of the content streams shows, at 3.1 a token. If
 *     those are encrypted, or packed otherwise than with Flate, each page has typical text.
 * </table>
 *
 * <p>Object streams are unpacked to at most 32 times the file's length and 32 MB in all, one at a
 * time and 4 MB each. So time is linear in the file's length, and memory does not grow with it.
 *
 * <p>On 42 PDFs of 1 to 2,415 pages, 40 of them from Debian 12's packages, every page count equals
 * {@code pdfinfo}'s. So it does for three manuals that qpdf linearized, packed, unpacked or
 * encrypted, except with an encrypted tree and no linearization: 0 to 11% too many. Most manuals
 * show 2.7 to 3.7 letters for each o200k token of {@code pdftotext}'s output. Japanese ones show
 * about 2, so their text comes out a third too low.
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
