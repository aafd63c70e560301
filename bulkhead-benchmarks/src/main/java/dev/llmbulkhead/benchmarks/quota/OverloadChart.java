package dev.llmbulkhead.benchmarks.quota;

import java.util.List;
import java.util.Locale;

/** Draws a pair of bars for each client, on one scale. */
final class OverloadChart {
  private static final int LEFT = 200;
  private static final int LONGEST_BAR = 400;
  private static final int TOP = 66;
  private static final int ROW = 62;
  private static final int BAR = 22;

  private OverloadChart() {}

  static String svg(List<Overload.Totals> results) {
    long most =
        results.stream()
            .mapToLong(totals -> Math.max(totals.served(), totals.throttled()))
            .max()
            .orElseThrow();
    int height = TOP + ROW * results.size();
    var svg =
        new StringBuilder(
            """
            <svg xmlns="http://www.w3.org/2000/svg" width="740" height="%d" font-family="sans-serif" font-size="14" fill="#1f2328">
            <rect width="100%%" height="100%%" rx="6" fill="#fff"/>
            <text x="16" y="28" font-size="16" font-weight="bold">Calls served and 429s at three times the quota</text>
            <text x="16" y="48" font-size="12" fill="#59636e">Simulated OpenAI, Azure, Anthropic, Gemini and Bedrock limits, summed</text>
            """
                .formatted(height));
    int y = TOP;
    for (Overload.Totals totals : results) {
      svg.append("<text x=\"16\" y=\"%d\">%s</text>\n".formatted(y + BAR + 6, totals.client()));
      svg.append(bar(y, totals.served(), most, "#0969da", "served"));
      svg.append(bar(y + BAR + 2, totals.throttled(), most, "#d1242f", "× 429"));
      y += ROW;
    }
    return svg.append("</svg>\n").toString();
  }

  private static String bar(int y, long value, long most, String colour, String unit) {
    long width = Math.ceilDiv(LONGEST_BAR * value, most);
    return String.format(
        Locale.ROOT,
        """
        <rect x="%d" y="%d" width="%d" height="%d" fill="%s"/><text x="%d" y="%d" fill="%s">%,d %s</text>
        """,
        LEFT,
        y,
        width,
        BAR,
        colour,
        LEFT + width + 6,
        y + 16,
        colour,
        value,
        unit);
  }
}
