package dev.llmbulkhead.examples;

import static java.util.stream.Collectors.toSet;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A Markdown page, and what on it has gone stale. */
record Page(Path file) {
  private static final Pattern JAVA_BLOCK = Pattern.compile("(?ms)^ *```java *\n(.*?)^ *```");
  private static final Pattern CODE = Pattern.compile("(?ms)^ *```.*?^ *```");
  private static final Pattern LINK = Pattern.compile("]\\((?![a-z]+:)([^)\\s]+)[^)]*\\)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ +(.*)$");
  private static final Pattern IMPORT = Pattern.compile("(?m)^\\s*import (.*);$");
  private static final Pattern PACKAGE = Pattern.compile("(?m)^package (.*);$");

  /** Java code, without white space, since the formatter chooses where lines break. */
  record Code(String statements, Set<String> imports, String ownPackage) {
    static Code of(String text) {
      return new Code(
          IMPORT.matcher(text).replaceAll("").replaceAll("\\s+", ""),
          matches(IMPORT, text).collect(toSet()),
          matches(PACKAGE, text).findFirst().orElse(""));
    }

    boolean holds(Code block) {
      return statements.contains(block.statements) && block.imports.stream().allMatch(this::sees);
    }

    private boolean sees(String type) {
      return imports.contains(type) || type.equals(ownPackage + type.replaceAll(".*\\.", "."));
    }
  }

  /** Returns the Java blocks that stand, with their imports, in none of {@code sources}. */
  List<String> blocksMissingFrom(List<Code> sources) {
    return matches(JAVA_BLOCK, Checkout.read(file))
        .filter(block -> !isIn(sources, Code.of(block)))
        .toList();
  }

  /** Returns the relative links whose file or heading does not exist. */
  List<String> brokenLinks() {
    return matches(LINK, prose().replaceAll("`[^`\n]*`", ""))
        .filter(link -> !resolves(link))
        .toList();
  }

  private static boolean isIn(List<Code> sources, Code block) {
    return sources.stream().anyMatch(source -> source.holds(block));
  }

  private boolean resolves(String link) {
    String[] parts = link.split("#", 2);
    Path target = parts[0].isEmpty() ? file : file.resolveSibling(parts[0]);
    if (!Files.exists(target)) {
      return false;
    }
    return parts.length == 1
        || !target.toString().endsWith(".md")
        || new Page(target).anchors().anyMatch(parts[1]::equals);
  }

  private Stream<String> anchors() {
    return matches(HEADING, prose())
        .map(heading -> heading.strip().toLowerCase(Locale.ROOT))
        .map(heading -> heading.replaceAll("[^\\p{L}\\p{N}_ -]", "").replace(' ', '-'));
  }

  private String prose() {
    return CODE.matcher(Checkout.read(file)).replaceAll("");
  }

  private static Stream<String> matches(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(match -> match.group(1));
  }
}
