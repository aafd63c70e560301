package dev.llmbulkhead.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.examples.Page.Code;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.StringTokenizer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ManualTest {
  private static final String PAGES = "{*.md,docs/**.md}";
  private static final int MOST_WORDS = 22_000;

  /** Counts as {@code wc -w} does, so code and tables count too. */
  @Test
  void theManualStaysShort() throws IOException {
    long words =
        Checkout.files(PAGES).stream()
            .mapToLong(file -> new StringTokenizer(Checkout.read(file)).countTokens())
            .sum();
    assertThat(words).as("words in the manual").isBetween(1L, (long) MOST_WORDS);
  }

  @Test
  void everyJavaBlockStandsInACompiledFile() throws IOException {
    List<Code> sources =
        Checkout.files("**/src/{main,test}/java/**.java").stream()
            .map(file -> Code.of(Checkout.read(file)))
            .toList();
    assertNone("code that no source file holds", page -> page.blocksMissingFrom(sources));
  }

  @Test
  void everyRelativeLinkResolves() throws IOException {
    assertNone("broken links", Page::brokenLinks);
  }

  @Test
  void theChecksFindWhatIsStale(@TempDir Path folder) throws IOException {
    String text =
        """
        # A `title`, here
        [ok](page.md#a-title-here) [web](https://example.com) [file](gone.md) [heading](#gone)
        ```java
        import java.util.List;
        import own.Neighbour;

        int kept = 1;
        ```
        ```java
        import moved.List;

        int kept = 1;
        ```
        ```java
        int changed = 2;
        ```
        """;
    var page = new Page(Files.writeString(folder.resolve("page.md"), text));
    var source = Code.of("package own;\nimport java.util.List;\nint kept =\n 1; int changed = 3;");

    assertThat(page.blocksMissingFrom(List.of(source)))
        .containsExactly("import moved.List;\n\nint kept = 1;\n", "int changed = 2;\n");
    assertThat(page.brokenLinks()).containsExactly("gone.md", "#gone");
  }

  private static void assertNone(String what, Function<Page, List<String>> faults)
      throws IOException {
    List<Path> files = Checkout.files(PAGES);
    assertThat(files).isNotEmpty();
    assertThat(files)
        .flatMap(file -> faults.apply(new Page(file)).stream().map(f -> file + ": " + f).toList())
        .as(what)
        .isEmpty();
  }
}
