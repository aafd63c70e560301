package dev.llmbulkhead.benchmarks.harness;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.regex.Pattern;

/** The page of results: free text, then one marked section for each topic that has been run. */
record PerformancePage(Path file, List<String> topicsInOrder) {
  private static final Pattern SECTION =
      Pattern.compile("(?s)<!-- topic (\\w+) -->.*?<!-- end of \\1 -->");

  /** Replaces one topic's section and keeps the others, except those whose topic is gone. */
  void publish(String topic, String markdown) throws IOException {
    String old = Files.readString(file);
    var sections = new HashMap<String, String>();
    SECTION.matcher(old).results().forEach(found -> sections.put(found.group(1), found.group()));
    sections.put(
        topic, "<!-- topic %s -->\n%s<!-- end of %s -->".formatted(topic, markdown, topic));

    var page = new StringBuilder(SECTION.matcher(old).replaceAll("").strip()).append('\n');
    topicsInOrder.stream()
        .filter(sections::containsKey)
        .forEach(name -> page.append('\n').append(sections.get(name)).append('\n'));
    Files.writeString(file, page);
  }
}
