package dev.llmbulkhead.examples;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * What each module shows to users. Declarations are read as source, so build order is no matter.
 */
class ModulesTest {
  /** A Maven module that holds code. */
  private record Source(Path folder) {
    static List<Source> under(String glob) throws IOException {
      return Checkout.files(glob + "/pom.xml").stream()
          .map(pom -> new Source(pom.getParent()))
          .filter(source -> Files.exists(source.folder().resolve("src/main/java")))
          .toList();
    }

    String declaration() {
      return Checkout.read(folder.resolve("src/main/java/module-info.java"))
          .replaceAll("(?s)/\\*.*?\\*/|//[^\n]*", "");
    }

    String name() {
      return matches("\\bmodule\\s+([\\w.]+)\\s*\\{", declaration()).getFirst();
    }

    /** Returns the packages that are exported or opened to everyone. */
    List<String> exposed() {
      assertThat(declaration()).doesNotContainPattern("\\bopen\\s+module");
      return matches("(?:exports|opens)\\s+([\\w.]+)\\s*;", declaration());
    }

    String pom() {
      return Checkout.read(folder.resolve("pom.xml"));
    }
  }

  @Test
  void ofTheSixModulesOnlyTheApiHasUnqualifiedExports() throws IOException {
    Map<String, List<String>> exposed =
        Source.under("bulkhead-{api,core,estimators,adaptive,dedup,benchmarks}").stream()
            .collect(toMap(Source::name, Source::exposed));

    assertThat(exposed.remove("dev.llmbulkhead"))
        .containsExactlyInAnyOrder(
            "dev.llmbulkhead",
            "dev.llmbulkhead.batch",
            "dev.llmbulkhead.estimate",
            "dev.llmbulkhead.limits",
            "dev.llmbulkhead.monitor",
            "dev.llmbulkhead.quota",
            "dev.llmbulkhead.request",
            "dev.llmbulkhead.shared",
            "dev.llmbulkhead.usage",
            "dev.llmbulkhead.usage.store",
            "dev.llmbulkhead.snapshot"); // opened to reflection, not exported
    assertThat(exposed)
        .hasSize(5)
        .allSatisfy((name, packages) -> assertThat(packages).as(name).isEmpty());
  }

  @Test
  void anIntegrationExportsOnlyItsEntryPackageAndTheSeamForAdapters() throws IOException {
    assertThat(Source.under("integrations/*").stream().filter(ModulesTest::isPublished))
        .allSatisfy(
            source ->
                assertThat(source.exposed())
                    .filteredOn(name -> !name.equals("dev.llmbulkhead.http.adapter"))
                    .containsExactly(source.name()));
  }

  /** Such a name is ambiguous under {@code import module}, and so in every compact source file. */
  @Test
  void noExportedTypeIsNamedLikeOneOfTheJdk() throws IOException {
    var clashes = new ArrayList<String>();
    for (Source source : Source.under("{bulkhead-api,integrations/*}")) {
      for (String exported : isPublished(source) ? source.exposed() : List.<String>of()) {
        Path folder = source.folder().resolve("src/main/java").resolve(exported.replace('.', '/'));
        try (Stream<Path> files = Files.list(folder)) {
          files
              .filter(Files::isRegularFile)
              .flatMap(file -> matches("(?m)^public [a-z -]+ (\\w+)", Checkout.read(file)).stream())
              .flatMap(ModulesTest::jdkTypesNamed)
              .forEach(clashes::add);
        }
      }
    }
    assertThat(jdkTypesNamed("Callback")).containsExactly("javax.security.auth.callback.Callback");
    assertThat(clashes).isEmpty();
  }

  private static Stream<String> jdkTypesNamed(String simpleName) {
    return Stream.of("java.base", "java.net.http")
        .map(name -> ModuleLayer.boot().findModule(name).orElseThrow())
        .flatMap(
            module ->
                module.getPackages().stream()
                    .filter(module::isExported)
                    .map(name -> Class.forName(module, name + "." + simpleName)))
        .filter(type -> type != null && Modifier.isPublic(type.getModifiers()))
        .map(Class::getName);
  }

  @Test
  void theExamplesRequireOnlyTheApiAndTheJdk() {
    String declaration = new Source(Checkout.ROOT.resolve("examples")).declaration();
    assertThat(matches("requires\\s+([^;]+);", declaration))
        .filteredOn(name -> !name.matches("(java|jdk)\\..*"))
        .containsExactly("dev.llmbulkhead");
  }

  @Test
  void everyServiceIsAlsoProvidedOnTheClassPath() throws IOException {
    for (Source source : Source.under("{*,integrations/*}")) {
      for (String service : matches("provides\\s+([\\w.]+)", source.declaration())) {
        assertThat(source.folder().resolve("src/main/resources/META-INF/services"))
            .isDirectoryContaining(file -> file.toString().endsWith(service));
      }
    }
  }

  @Test
  void theBomListsEveryPublishedModuleAtThisVersion() throws IOException {
    String bom = Checkout.read(Checkout.ROOT.resolve("bulkhead-bom/pom.xml"));
    String root = Checkout.read(Checkout.ROOT.resolve("pom.xml"));
    List<String> published =
        Source.under("{*,integrations/*}").stream()
            .filter(ModulesTest::isPublished)
            .map(s -> matches("(?s)</parent>.*?<artifactId>(.*?)<", s.pom()).getFirst())
            .toList();

    assertThat(matches("(?s)<dependency>.*?<artifactId>(.*?)<", bom))
        .as("the artifacts in bulkhead-bom/pom.xml")
        .containsExactlyInAnyOrderElementsOf(published);
    assertThat(matches("<version>(.*?)<", bom).getFirst())
        .isEqualTo(matches("<version>(.*?)<", root).getFirst());
  }

  /** A mapper needs newer Jackson annotations than SDKs and BOMs choose, so its first use fails. */
  @Test
  void noPublishedModuleUsesAJacksonMapper() throws IOException {
    assertThat(publishedFilesThatHave("\\b(JsonMapper|ObjectMapper|ObjectReader|ObjectWriter)\\b"))
        .isEmpty();
  }

  /** On Java 21 that pins a virtual thread, and no trace shows it. */
  @Test
  void noPublishedModuleWaitsOnAMonitor() throws IOException {
    assertThat(publishedFilesThatHave("(?m)^[^*/\"\\n]*\\b(wait|timedWait)\\(")).isEmpty();
  }

  private static List<Path> publishedFilesThatHave(String regex) throws IOException {
    List<Source> published =
        Source.under("{*,integrations/*}").stream().filter(ModulesTest::isPublished).toList();
    Pattern pattern = Pattern.compile(regex);
    return Checkout.files("**/src/main/java/**.java").stream()
        .filter(file -> published.stream().anyMatch(source -> file.startsWith(source.folder())))
        .filter(file -> pattern.matcher(Checkout.read(file)).find())
        .toList();
  }

  private static boolean isPublished(Source source) {
    return !source.pom().contains("<unpublished>true");
  }

  private static List<String> matches(String regex, String text) {
    return Pattern.compile(regex).matcher(text).results().map(match -> match.group(1)).toList();
  }
}
