package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.Rejection;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds a rejection again after it has travelled as an HTTP reply. All that clients keep of such a
 * reply in their exceptions is its message, so the message carries a mark.
 */
public final class RefusalMarks {
  /** How many of the latest rejections can be found. */
  private static final int KEPT = 16_384;

  private static final Pattern MARK = Pattern.compile("\\[llm-bulkhead refusal (\\p{XDigit}{16})]");
  private static final Pattern NEEDS_ESCAPE = Pattern.compile("[\"\\\\\\p{Cntrl}]");
  private static final AtomicReferenceArray<@Nullable Marked> LATEST =
      new AtomicReferenceArray<>(KEPT);

  /** It starts anywhere, so that the mark of a gateway's bulkhead is not taken for one of ours. */
  private static final AtomicLong NEXT = new AtomicLong(ThreadLocalRandom.current().nextLong());

  private record Marked(long number, Rejection rejection) {}

  private RefusalMarks() {}

  /** Returns a JSON error that OpenAI's, Anthropic's and Google's clients all read. */
  public static String errorBody(Rejection rejection) {
    return """
    {"type":"error","error":{"type":"bulkhead_rejected","code":"%s","message":"%s"}}\
    """
        .formatted(rejection.reason().name(), escaped(mark(rejection)));
  }

  /** Returns text as it stands in a JSON string. */
  static String escaped(String text) {
    return NEEDS_ESCAPE
        .matcher(text)
        .replaceAll(match -> "\\\\u%04x".formatted((int) match.group().charAt(0)));
  }

  private static String mark(Rejection rejection) {
    long number = NEXT.getAndIncrement();
    LATEST.set(Math.floorMod(number, KEPT), new Marked(number, rejection));
    return "%s [llm-bulkhead refusal %016x]".formatted(rejection.message(), number);
  }

  /** Returns the rejection whose mark {@code text} holds, if there is one. */
  public static @Nullable Rejection find(@Nullable String text) {
    Matcher mark = MARK.matcher(text == null ? "" : text);
    if (!mark.find()) {
      return null;
    }
    long number = Long.parseUnsignedLong(mark.group(1), 16);
    Marked marked = LATEST.get(Math.floorMod(number, KEPT));
    return marked != null && marked.number == number ? marked.rejection : null;
  }
}
