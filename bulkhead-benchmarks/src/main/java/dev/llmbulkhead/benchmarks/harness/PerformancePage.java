package dev.llmbulkhead.benchmarks.harness;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The page of results: free text, the machine, and one marked section for each topic that has been
 * run. The machine is the one that measured most sections; any other section names its own.
 */
record PerformancePage(Path file, List<String> topicsInOrder) {
  private static final Pattern SECTION =
      Pattern.compile(
          "(?s)<!-- topic (\\w+) -->\n(.*?)(?:\nMeasured on ([^\n]*)\\.\n)?<!-- end of \\1 -->");
  private static final String USUAL_MACHINE = "Unless a section names another, the machine was ";
  private static final Pattern MACHINE = Pattern.compile(USUAL_MACHINE + "(.*)\\.");

  private record Section(String topic, String markdown, String machine) {
    String text(String usualMachine) {
      String note = machine.equals(usualMachine) ? "" : "\nMeasured on " + machine + ".\n";
      return "\n<!-- topic %s -->\n%s%s<!-- end of %s -->\n"
          .formatted(topic, markdown, note, topic);
    }
  }

  /** Replaces one topic's section and keeps the others, except those whose topic is gone. */
  void publish(String topic, String markdown, String machine) throws IOException {
    String old = Files.readString(file);
    Map<String, Section> byTopic = sectionsOf(old);
    byTopic.put(topic, new Section(topic, markdown, machine));
    List<Section> sections =
        topicsInOrder.stream().filter(byTopic::containsKey).map(byTopic::get).toList();
    List<String> machines = sections.stream().map(Section::machine).toList();
    String usual =
        Collections.max(
            machines, Comparator.comparingInt(each -> Collections.frequency(machines, each)));

    String freeText = MACHINE.matcher(SECTION.matcher(old).replaceAll("")).replaceAll("").strip();
    var page = new StringBuilder(freeText + "\n\n" + USUAL_MACHINE + usual + ".\n");
    sections.forEach(section -> page.append(section.text(usual)));
    Files.writeString(file, page);
  }

  private static Map<String, Section> sectionsOf(String page) {
    Matcher stated = MACHINE.matcher(page);
    String usual = stated.find() ? stated.group(1) : "an unknown machine";
    var sections = new HashMap<String, Section>();
    for (Matcher found = SECTION.matcher(page); found.find(); ) {
      String machine = found.group(3) == null ? usual : found.group(3);
      sections.put(found.group(1), new Section(found.group(1), found.group(2), machine));
    }
    return sections;
  }
}
