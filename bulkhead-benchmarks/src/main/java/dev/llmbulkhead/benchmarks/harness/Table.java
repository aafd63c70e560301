package dev.llmbulkhead.benchmarks.harness;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** Results, as a Markdown table and the paragraphs below it. */
public final class Table {
  private final int columns;
  private final StringBuilder lines = new StringBuilder();
  private final List<String> notes = new ArrayList<>();
  private final List<Headlines.Headline> headlines = new ArrayList<>();

  /** Starts a table with these column headings. */
  public Table(String... headings) {
    columns = headings.length;
    row((Object[]) headings);
    lines.append("|---".repeat(columns)).append("|\n");
  }

  /** Spells a share from 0 to 1 as a percentage. */
  public static String percent(double share, int decimals) {
    return String.format(Locale.ROOT, "%." + decimals + "f%%", share * 100);
  }

  /** Spells a length of time. */
  public static String seconds(double seconds) {
    return String.format(Locale.ROOT, seconds < 10 ? "%.2f s" : "%.1f s", seconds);
  }

  /** Adds a row. Integers get separators, and other numbers three or more significant digits. */
  public Table row(Object... cells) {
    if (cells.length != columns) {
      throw new IllegalArgumentException(columns + " columns, but " + Arrays.toString(cells));
    }
    lines.append(Arrays.stream(cells).map(Table::cell).collect(joining(" | ", "| ", " |\n")));
    return this;
  }

  /** Adds a paragraph of Markdown below the table, such as the method or a chart. */
  public Table note(String markdown) {
    notes.add(markdown.strip());
    return this;
  }

  /** Adds a row to the README's table: what was measured, our figure, and the peer's. */
  public Table headline(String what, String ours, String beside) {
    headlines.add(new Headlines.Headline(what, ours, beside));
    return this;
  }

  List<Headlines.Headline> headlines() {
    return headlines;
  }

  String markdown() {
    return lines + notes.stream().map(note -> "\n" + note + "\n").collect(joining());
  }

  static String number(double value) {
    return String.format(Locale.ROOT, "%,." + decimals(value) + "f", value);
  }

  static int decimals(double value) {
    return value >= 100 ? 0 : value >= 10 ? 1 : 2;
  }

  private static String cell(Object value) {
    return switch (value) {
      case Integer _, Long _ -> String.format(Locale.ROOT, "%,d", ((Number) value).longValue());
      case Double real -> number(real);
      default -> value.toString().replace("|", "\\|");
    };
  }
}
