package dev.llmbulkhead.recipes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.simulator.ProviderStats;
import dev.llmbulkhead.simulator.SimulatedProvider;
import java.io.File;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs each recipe of the manual as a module, with its own client's jars and no other's. */
class RecipesTest {
  private static final String COMMON =
      "/bulkhead-(api|core|estimators|adaptive|dedup|wire|http)/|/tools/jackson/|caffeine"
          + "|jackson-annotations|jspecify";
  private static final String OKHTTP = "/okhttp3/|okio-jvm|kotlin-stdlib|jetbrains/annotations";
  private static final String SDK =
      OKHTTP + "|fasterxml|kotlin-reflect|victools|swagger|error_prone|slf4j";

  /** A recipe, the adapter that it uses, and the paths of its client's jars. */
  record Recipe(String name, String adapter, String jars) {
    @Override
    public String toString() {
      return name;
    }
  }

  static Stream<Recipe> recipes() {
    return Stream.of(
        new Recipe("JdkRecipe", "httpclient", COMMON),
        new Recipe("OkHttpRecipe", "okhttp", OKHTTP),
        new Recipe(
            "BedrockRecipe",
            "bedrock",
            "/software/amazon/|httpcomponents/(client|core)5|reactive-streams/|slf4j"),
        new Recipe(
            "GenAiRecipe",
            "genai",
            OKHTTP
                + "|/bulkhead-okhttp/|/com/google/(genai|auth|api|guava/guava|guava/failure|http-client|code/gson)|fasterxml/jackson/(core|datatype)"),
        new Recipe("OpenAiRecipe", "openai", SDK + "|/com/openai/"),
        new Recipe(
            "AnthropicRecipe",
            "anthropic",
            SDK + "|/com/anthropic/|opentelemetry|standardwebhooks"),
        new Recipe(
            "LangChain4jRecipe",
            "langchain4j",
            "/bulkhead-httpclient/|/dev/langchain4j/|fasterxml/jackson/core|slf4j|mutiny|jtokkit|opennlp"));
  }

  @ParameterizedTest
  @MethodSource("recipes")
  void aRecipeRunsOnTheModulePath(Recipe recipe, @TempDir Path folder) throws Exception {
    String modules = modulePath(recipe);
    String row = rowInManual(recipe);
    Path classes = compile(recipe, row.split("`", -1)[1], modules, folder);

    try (var provider = SimulatedProvider.start()) {
      Process java =
          new ProcessBuilder(
                  Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                  "-XX:TieredStopAtLevel=1",
                  "-XX:+UseSerialGC",
                  "--module-path=" + classes + File.pathSeparator + modules,
                  "--add-modules=" + (row.contains("ALL-MODULE-PATH") ? "ALL-MODULE-PATH" : "app"),
                  "--module=app/" + getClass().getPackageName() + "." + recipe.name,
                  provider.uri().toString())
              .redirectErrorStream(true)
              .start();
      String output = new String(java.getInputStream().readAllBytes(), UTF_8);

      assertThat(java.waitFor()).as(output).isZero();
      ProviderStats served = provider.stats();
      assertThat(output)
          .contains("So the ship", " consumed " + (served.inputTokens() + served.outputTokens()));
    }
  }

  /** Returns what the manual's table says to require, and to pass to java, for this adapter. */
  private static String rowInManual(Recipe recipe) throws Exception {
    return Files.readAllLines(Path.of("../../docs/reference/clients.md")).stream()
        .filter(line -> line.contains("`requires dev.llmbulkhead." + recipe.adapter + ";"))
        .findFirst()
        .orElseThrow();
  }

  private static Path compile(Recipe recipe, String requires, String modules, Path folder)
      throws Exception {
    Path declaration =
        Files.writeString(folder.resolve("module-info.java"), "module app { " + requires + " }");
    Path classes = folder.resolve("classes");
    var messages = new StringWriter();
    var out = new PrintWriter(messages);
    String source = "src/test/java/dev/llmbulkhead/recipes/" + recipe.name + ".java";
    int status =
        ToolProvider.findFirst("javac")
            .orElseThrow()
            .run(out, out, "-p", modules, "-d", classes.toString(), declaration.toString(), source);
    assertThat(status).as(messages.toString()).isZero();
    return classes;
  }

  private static String modulePath(Recipe recipe) {
    Pattern wanted = Pattern.compile(COMMON + "|/bulkhead-" + recipe.adapter + "/|" + recipe.jars);
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
        .filter(entry -> wanted.matcher(entry.replace('\\', '/')).find())
        .collect(joining(File.pathSeparator));
  }
}
