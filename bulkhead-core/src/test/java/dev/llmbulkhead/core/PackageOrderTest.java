package dev.llmbulkhead.core;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The core's packages depend only on those below them, and its classes form no large circle. */
@Tag("slow")
class PackageOrderTest {
  private static final String ROOT = "dev.llmbulkhead.core.";

  /** From the top down. The empty name is the root package. */
  private static final List<String> ORDER =
      List.of(
          "",
          "batch",
          "dedup",
          "shared",
          "run",
          "engine",
          "report",
          "usage",
          "queue",
          "ledger",
          "route",
          "upstream",
          "upstream.capacity",
          "upstream.learn",
          "rate",
          "scope",
          "time");

  /** What each top-level class uses, as the JDK's jdeps reads it from the class files. */
  private static final Map<String, Set<String>> USES = new TreeMap<>();

  @BeforeAll
  static void readClassFiles() throws Exception {
    var report = new StringWriter();
    Path classes =
        Path.of(CoreFactory.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    try (Stream<Path> files = Files.walk(classes.resolve("dev"))) {
      var arguments =
          Stream.concat(
              Stream.of("-verbose:class", "-filter:none"),
              files.map(Path::toString).filter(file -> file.endsWith(".class")));
      var out = new PrintWriter(report);
      ToolProvider.findFirst("jdeps").orElseThrow().run(out, out, arguments.toArray(String[]::new));
    }
    String name = Pattern.quote(ROOT) + "([\\w.]+)\\S*";
    Pattern.compile(name + "\\s+->\\s+" + name)
        .matcher(report.toString())
        .results()
        .forEach(
            edge -> USES.computeIfAbsent(edge.group(1), _ -> new TreeSet<>()).add(edge.group(2)));
    assertThat(USES.get("Bulkhead")).contains("engine.Engine");
  }

  private static int levelOf(String type) {
    int level = ORDER.indexOf(type.substring(0, Math.max(0, type.lastIndexOf('.'))));
    assertThat(level).as("the place of %s", type).isNotNegative();
    return level;
  }

  @Test
  void packagesDependOnlyOnThoseBelowThem() {
    USES.forEach(
        (type, used) ->
            assertThat(used)
                .as("what %s uses", type)
                .allMatch(other -> levelOf(other) >= levelOf(type)));
  }

  @Test
  void noCircleHasMoreThanEightClasses() {
    for (String type : USES.keySet()) {
      assertThat(reachedFrom(type).stream().filter(other -> reachedFrom(other).contains(type)))
          .as("the circle of %s", type)
          .hasSizeLessThanOrEqualTo(8);
    }
  }

  private static Set<String> reachedFrom(String type) {
    var reached = new HashSet<String>();
    var next = new ArrayDeque<>(List.of(type));
    while (!next.isEmpty()) {
      USES.getOrDefault(next.remove(), Set.of()).stream().filter(reached::add).forEach(next::add);
    }
    return reached;
  }
}
