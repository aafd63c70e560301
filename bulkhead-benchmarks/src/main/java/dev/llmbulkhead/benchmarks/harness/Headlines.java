package dev.llmbulkhead.benchmarks.harness;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** The README's table of figures. Each row links to its section, by which a later run knows it. */
record Headlines(Path readme, List<String> titlesInOrder) {
  private static final String START = "<!-- headlines -->\n";
  private static final String END = "<!-- end of headlines -->";

  /** One row: what was measured, our figure, and the peer's. */
  record Headline(String what, String ours, String beside) {}

  /** Replaces the rows of the section with this title, and keeps those of the other sections. */
  void publish(String title, List<Headline> headlines) throws IOException {
    String text = Files.readString(readme);
    int start = text.indexOf(START);
    int end = text.indexOf(END);
    if (start < 0 || end < start) {
      throw new IOException(readme + " needs the lines " + START.strip() + " and " + END);
    }
    List<String> old = text.substring(start, end).lines().toList();
    var table = new StringBuilder(new Table("Measured", "llm-bulkhead", "Beside").markdown());
    for (String each : titlesInOrder) {
      String link = linkTo(each);
      List<String> rows =
          each.equals(title)
              ? headlines.stream().map(headline -> row(headline, link)).toList()
              : old.stream().filter(row -> row.contains(link)).toList();
      rows.forEach(row -> table.append(row).append('\n'));
    }
    // Without the blank line, Markdown would take the closing mark for one more row.
    Files.writeString(
        readme, text.substring(0, start) + START + table + "\n" + text.substring(end));
  }

  private static String row(Headline headline, String link) {
    return "| [%s]%s | %s | %s |"
        .formatted(headline.what(), link, headline.ours(), headline.beside());
  }

  private static String linkTo(String title) {
    String anchor = title.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-');
    return "(docs/performance.md#" + anchor + ")";
  }
}
