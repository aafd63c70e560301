package dev.llmbulkhead.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ManualTest {
  @Test
  void everyJavaBlockStandsInACompiledFile() throws IOException {
    List<String> sources =
        Checkout.files("**/src/{main,test}/java/**.java").stream()
            .map(file -> Page.essenceOf(Checkout.read(file)))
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
        import module java.base;

        int kept = 1;
        ```
        ```java
        int changed = 2;
        ```
        """;
    var page = new Page(Files.writeString(folder.resolve("page.md"), text));

    assertThat(page.blocksMissingFrom(List.of(Page.essenceOf("int kept =\n 1; int changed = 3;"))))
        .containsExactly("int changed = 2;\n");
    assertThat(page.brokenLinks()).containsExactly("gone.md", "#gone");
  }

  private static void assertNone(String what, Function<Page, List<String>> faults)
      throws IOException {
    List<Path> files = Checkout.files("{*.md,docs/**.md}");
    assertThat(files).isNotEmpty();
    assertThat(files)
        .flatMap(file -> faults.apply(new Page(file)).stream().map(f -> file + ": " + f).toList())
        .as(what)
        .isEmpty();
  }
}
