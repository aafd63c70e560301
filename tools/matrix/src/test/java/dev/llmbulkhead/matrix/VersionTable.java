package dev.llmbulkhead.matrix;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;

/** The manual's table of the stacks. */
final class VersionTable {
  static final Path PAGE = Build.ROOT.resolve("docs/reference/compatibility.md");

  private static final String HEAD =
      "| Stack | Versions | Artifacts | Module path |\n|---|---|---|---|\n";

  private VersionTable() {}

  /** Returns the page with its table up to date. */
  static String page() throws IOException {
    String table = Stacks.ALL.stream().map(VersionTable::row).collect(joining("", HEAD, ""));
    return Files.readString(PAGE)
        .replaceFirst("(?m)^\\| Stack .*\\n(^\\|.*\\n)*", Matcher.quoteReplacement(table));
  }

  private static String row(Stack stack) {
    return "| %s | %s | `%s` | %s |\n"
        .formatted(
            stack.name,
            String.join(", ", stack.versions),
            String.join("`, `", stack.ours),
            stack.modules.isEmpty() ? "Not tried" : "Yes");
  }
}
