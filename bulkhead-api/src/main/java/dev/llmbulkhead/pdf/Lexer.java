package dev.llmbulkhead.pdf;

/** Splits PDF syntax into words and strings, a byte at a time, in constant memory. */
final class Lexer {
  private static final int LONGEST_WORD = 24;

  /** Ends a string that damage, or an image among a page's operators, has left open. */
  private static final int LONGEST_STRING = 32_767;

  /** Two bytes below this are one letter. Others are two, or an ideograph that is worth as much. */
  private static final int END_OF_ALPHABETS = 0x0400;

  interface Listener {
    /** Takes a number, a keyword, a name with its slash, or a bracket. */
    void word(String word);

    /** Takes a string that would show about this many letters, spaces apart. */
    void string(int letters);
  }

  private enum State {
    WORDS,
    COMMENT,
    AFTER_LESS,
    AFTER_GREATER,
    LITERAL,
    ESCAPE,
    HEX
  }

  private final Listener listener;
  private final StringBuilder word = new StringBuilder(LONGEST_WORD);
  private State state = State.WORDS;
  private int nesting;
  private int length;
  private int letters;
  private int octalDigits;
  private int glyph;

  Lexer(Listener listener) {
    this.listener = listener;
  }

  /** Reads a part of {@code bytes} that ends between words. */
  static void read(byte[] bytes, int from, int to, Listener listener) {
    var lexer = new Lexer(listener);
    for (int i = from; i < to; i++) {
      lexer.accept(bytes[i] & 0xFF);
    }
    lexer.accept(' ');
  }

  void accept(int b) {
    switch (state) {
      case WORDS -> betweenStrings(b);
      case COMMENT -> state = b == '\n' || b == '\r' ? State.WORDS : State.COMMENT;
      case AFTER_LESS -> {
        if (b == '<') {
          state = State.WORDS;
          listener.word("<<");
        } else {
          beginString(State.HEX);
          inHex(b);
        }
      }
      case AFTER_GREATER -> {
        state = State.WORDS;
        if (b == '>') {
          listener.word(">>");
        } else {
          betweenStrings(b);
        }
      }
      case LITERAL -> inLiteral(b);
      case ESCAPE -> {
        state = State.LITERAL;
        octalDigits = Character.digit(b, 8) >= 0 ? 2 : 0;
        // An escape that starts with 0 is mostly the empty half of a glyph of two bytes.
        letters += b == '0' ? 0 : 1;
      }
      case HEX -> inHex(b);
    }
  }

  private void betweenStrings(int b) {
    if (b > ' ' && "()<>[]{}/%".indexOf(b) < 0) {
      if (word.length() < LONGEST_WORD) {
        word.append((char) b);
      }
      return;
    }
    if (!word.isEmpty()) {
      listener.word(word.toString());
      word.setLength(0);
    }
    switch (b) {
      case '/' -> word.append('/');
      case '%' -> state = State.COMMENT;
      case '<' -> state = State.AFTER_LESS;
      case '>' -> state = State.AFTER_GREATER;
      case '(' -> beginString(State.LITERAL);
      case '[' -> listener.word("[");
      case ']' -> listener.word("]");
      default -> {}
    }
  }

  private void beginString(State kind) {
    state = kind;
    nesting = 1;
    length = 0;
    letters = 0;
    octalDigits = 0;
  }

  private void inLiteral(int b) {
    if (octalDigits > 0 && Character.digit(b, 8) >= 0) {
      octalDigits--;
      return;
    }
    octalDigits = 0;
    nesting += b == '(' ? 1 : b == ')' ? -1 : 0;
    if (nesting == 0 || ++length > LONGEST_STRING) {
      endString(letters);
    } else if (b == '\\') {
      state = State.ESCAPE;
    } else if (b != 0 && b != ' ') {
      letters++;
    }
  }

  /** Only the font knows how many bytes a glyph has. It is taken for two where that fits. */
  private void inHex(int b) {
    int digit = Character.digit(b, 16);
    if (digit >= 0) {
      glyph = ((glyph << 4) | digit) & 0xFFFF;
      if (++length % 4 == 0) {
        letters += glyph < END_OF_ALPHABETS ? 1 : 2;
      }
    }
    if (b == '>' || length > LONGEST_STRING) {
      endString(length % 4 == 0 ? letters : length / 2);
    }
  }

  private void endString(int shown) {
    state = State.WORDS;
    listener.string(shown);
  }
}
