package dev.llmbulkhead.matrix;

import static java.util.stream.Collectors.joining;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** A user's Maven project: one version of a stack, with its dependencies in one order. */
record Project(Stack stack, String version, Order order) {
  /** Of two versions that are equally near, Maven takes the one that is listed first. */
  enum Order {
    OURS_LAST,
    OURS_FIRST
  }

  String id() {
    return String.join("-", stack.name, version, order.name())
        .toLowerCase(Locale.ROOT)
        .replaceAll("[^a-z0-9.]+", "-");
  }

  Path folder() {
    return Build.WORK.resolve(id());
  }

  /** Has Maven choose the jars of all these projects, in one run. */
  static void resolve(List<Project> projects) throws IOException, InterruptedException {
    var modules = new StringBuilder();
    for (Project project : projects) {
      project.writePom();
      modules.append("<module>").append(project.id()).append("</module>\n");
    }
    String body = "<packaging>pom</packaging>\n<modules>\n" + modules + "</modules>";
    Files.writeString(Build.WORK.resolve("pom.xml"), pom("projects", body));
    Build.maven(Build.WORK);
  }

  void writePom() throws IOException {
    List<String> ours = stack.ours.stream().map(id -> "dev.llmbulkhead:" + id).toList();
    Stream<String> dependencies =
        switch (order) {
          case OURS_FIRST -> Stream.concat(ours.stream(), stack.theirs.stream());
          case OURS_LAST -> Stream.concat(stack.theirs.stream(), ours.stream());
        };
    Stream<String> boms =
        Stream.concat(
            stack.boms.stream(), Stream.of("dev.llmbulkhead:bulkhead-bom:" + Build.VERSION));
    String body =
        """
        <properties><maven.compiler.release>21</maven.compiler.release></properties>
        <dependencyManagement><dependencies>
        %s</dependencies></dependencyManagement>
        <dependencies>
        %s</dependencies>
        """
            .formatted(xml(boms, "<type>pom</type><scope>import</scope>"), xml(dependencies, ""));
    Files.writeString(Files.createDirectories(folder()).resolve("pom.xml"), pom(id(), body));
  }

  /** Returns the jars that Maven chose. */
  List<String> jars() throws IOException {
    return List.of(Files.readString(folder().resolve(Build.JARS_FILE)).split(File.pathSeparator));
  }

  private String xml(Stream<String> coordinates, String more) {
    return coordinates
        .map(text -> text.replace("$v", version).split(":", 3))
        .map(
            parts ->
                "<dependency><groupId>%s</groupId><artifactId>%s</artifactId>%s%s</dependency>\n"
                    .formatted(
                        parts[0],
                        parts[1],
                        parts.length > 2 ? "<version>" + parts[2] + "</version>" : "",
                        more))
        .collect(joining());
  }

  private static String pom(String artifact, String body) {
    return """
    <project>
    <modelVersion>4.0.0</modelVersion>
    <groupId>com.example</groupId><artifactId>%s</artifactId><version>1</version>
    %s
    </project>
    """
        .formatted(artifact, body);
  }
}
