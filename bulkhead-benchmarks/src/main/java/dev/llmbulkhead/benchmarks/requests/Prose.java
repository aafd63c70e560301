package dev.llmbulkhead.benchmarks.requests;

import java.util.List;
import java.util.Random;

/** Makes up English text, different each time, so that no branch predictor learns it. */
public final class Prose {
  private static final List<String> WORDS =
      List.of(
          ("the of and a to in is that for with report quarter customer delivery because however,"
                  + " result. 2048")
              .split(" ", -1));
  private static final int WORDS_A_LINE = 30;

  private Prose() {}

  /** Returns text of about this many bytes. */
  public static String text(int bytes, Random random) {
    StringBuilder text = new StringBuilder();
    while (text.length() < bytes) {
      text.append(WORDS.get(random.nextInt(WORDS.size())));
      text.append(random.nextInt(WORDS_A_LINE) == 0 ? '\n' : ' ');
    }
    return text.toString();
  }
}
