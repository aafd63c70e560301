import com.google.googlejavaformat.java.Main;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Runs google-java-format over every source file. It is a program of its own because a Maven plugin
 * would run in Maven's JVM, which may be too old to parse Java 25.
 */
final class Format {
  private Format() {}

  /** Takes one argument: {@code check} or {@code fix}. */
  public static void main(String[] args) throws Exception {
    boolean fix = args[0].equals("fix");
    var options =
        new ArrayList<>(fix ? List.of("--replace") : List.of("--dry-run", "--set-exit-if-changed"));
    try (Stream<Path> files = Files.walk(Path.of("."))) {
      files.filter(Format::isSource).map(Path::toString).forEach(options::add);
    }
    var out = new PrintWriter(System.out, true);
    int status = new Main(out, out, System.in).format(options.toArray(String[]::new));
    if (status != 0 && !fix) {
      out.println("The files above are not formatted. Run: mvn -N validate -Dformat=fix");
    }
    System.exit(status);
  }

  private static boolean isSource(Path file) {
    for (Path part : file) {
      if (part.toString().equals("target")) {
        return false;
      }
    }
    return file.toString().endsWith(".java");
  }
}
