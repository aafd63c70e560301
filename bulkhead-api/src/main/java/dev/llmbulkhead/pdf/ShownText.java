package dev.llmbulkhead.pdf;

/** Counts the letters that a sample of a file's content streams show, and scales that to all. */
final class ShownText implements Lexer.Listener {
  private long allBytes;
  private long triedBytes;
  private long readBytes;
  private long letters;
  private boolean inText;

  /** Notes a content stream, of this many bytes in the file. */
  void met(long bytes) {
    allBytes += bytes;
  }

  /** Reads the operators that {@code bytes} of the file came to: none, if they were unreadable. */
  void read(byte[] operators, long bytes) {
    triedBytes += bytes;
    readBytes += operators.length > 0 ? bytes : 0;
    inText = false;
    Lexer.read(operators, 0, operators.length, this);
  }

  /** Returns the letters in the whole file, or 0 if too little of it could be read. */
  long letters() {
    return 2 * readBytes <= triedBytes ? 0 : (long) ((double) letters * allBytes / readBytes);
  }

  @Override
  public void word(String word) {
    inText = word.equals("BT") || (inText && !word.equals("ET"));
  }

  @Override
  public void string(int shown) {
    letters += inText ? shown : 0;
  }
}
