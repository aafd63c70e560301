package dev.llmbulkhead.pdf;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Finds the dictionaries among a file's words, and gives each to the page tree. */
final class ObjectParser implements Lexer.Listener {
  private static final int MOST_PACKED = 1 << 16;

  private final PageTree tree;
  private final Consumer<Dictionary> onStream;
  private @Nullable Dictionary open;
  private @Nullable Dictionary last;
  private int object;
  private String previous = "";
  private String beforePrevious = "";

  ObjectParser(PageTree tree, int object, Consumer<Dictionary> onStream) {
    this.tree = tree;
    this.object = object;
    this.onStream = onStream;
  }

  /** Reads an object stream: pairs of a number and an offset, and from {@code first} objects. */
  static void readPacked(byte[] data, int first, PageTree tree) {
    if (first < 0 || first > data.length) {
      return;
    }
    List<Integer> index = new ArrayList<>();
    Lexer.read(
        data,
        0,
        first,
        new Lexer.Listener() {
          @Override
          public void word(String word) {
            if (index.size() < 2 * MOST_PACKED) {
              index.add(Dictionary.parse(word));
            }
          }

          @Override
          public void string(int letters) {}
        });
    int end = first;
    for (int i = 0; i + 1 < index.size(); i += 2) {
      // Never back, or offsets that overlap could have the same bytes read again and again.
      int start = Math.clamp((long) first + index.get(i + 1), end, data.length);
      long next = i + 3 < index.size() ? (long) first + index.get(i + 3) : data.length;
      end = Math.clamp(next, start, data.length);
      Lexer.read(data, start, end, new ObjectParser(tree, index.get(i), stream -> {}));
    }
  }

  @Override
  public void word(String word) {
    Dictionary inside = open;
    if (word.equals("obj") || word.equals("endobj")) {
      // This also ends a dictionary that damage has left open.
      object = word.equals("obj") ? Dictionary.parse(beforePrevious) : Dictionary.NONE;
      open = null;
    } else if (inside != null) {
      if (inside.accept(word)) {
        tree.accept(object, inside);
        last = inside;
        open = null;
      }
    } else if (word.equals("<<")) {
      open = new Dictionary();
    } else if (word.equals("stream") && last != null) {
      onStream.accept(last);
    }
    beforePrevious = previous;
    previous = word;
  }

  @Override
  public void string(int letters) {
    word("()");
  }
}
