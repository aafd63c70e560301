import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;

/** Says which tests this build skipped and why, which Maven leaves in each module's reports. */
final class Skipped {
  private Skipped() {}

  /** Takes the checkout's folder, and the build's start in epoch milliseconds. */
  public static void main(String[] args) throws Exception {
    List<Path> reports = reportsSince(Path.of(args[0]), Long.parseLong(args[1]));
    if (reports.isEmpty()) {
      return;
    }
    Map<String, List<String>> classesByReason = new TreeMap<>();
    for (Path report : reports) {
      NodeList skips =
          DocumentBuilderFactory.newInstance()
              .newDocumentBuilder()
              .parse(report.toFile())
              .getElementsByTagName("skipped");
      for (int i = 0; i < skips.getLength(); i++) {
        var skip = (Element) skips.item(i);
        String name = ((Element) skip.getParentNode()).getAttribute("classname");
        classesByReason
            .computeIfAbsent(reasonOf(skip), _ -> new ArrayList<>())
            .add(name.substring(name.lastIndexOf('.') + 1));
      }
    }
    System.out.println(classesByReason.isEmpty() ? "\nNo test was skipped." : "\nSKIPPED TESTS");
    classesByReason.forEach(
        (reason, classes) ->
            System.out.printf(
                "%n  %s%n    %d in %s%n",
                reason, classes.size(), String.join(", ", new TreeSet<>(classes))));
    System.out.println();
  }

  private static List<Path> reportsSince(Path checkout, long start) throws Exception {
    try (Stream<Path> reports =
        Files.find(
            checkout,
            6,
            (file, attributes) ->
                file.toString().matches(".*surefire-reports.TEST-.*\\.xml")
                    && attributes.lastModifiedTime().toMillis() >= start)) {
      return reports.toList();
    }
  }

  /** A failed assumption is reported as a stack trace, and a condition after its own text. */
  private static String reasonOf(Element skip) {
    return (skip.getAttribute("message") + "\n" + skip.getTextContent())
        .strip()
        .lines()
        .findFirst()
        .orElse("No reason was given")
        .replaceFirst("^(\\S+TestAbortedException: |.* ==> )?(Assumption failed: )?", "");
  }
}
