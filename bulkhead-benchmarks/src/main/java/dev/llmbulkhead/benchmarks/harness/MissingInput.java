package dev.llmbulkhead.benchmarks.harness;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.stream.Stream;

/** A topic lacks outside data or a program. The run says so, keeps its section, and goes on. */
public final class MissingInput extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Takes words that say what is missing, and how to give it. */
  public MissingInput(String what) {
    super(what);
  }

  /** Returns the name of a program, after checking that it is on the {@code PATH}. */
  public static String requireProgram(String name) {
    String folders = Objects.requireNonNullElse(System.getenv("PATH"), "");
    if (Stream.of(folders.split(File.pathSeparator, -1))
        .noneMatch(folder -> Files.isExecutable(Path.of(folder, name)))) {
      throw new MissingInput(name + " is not on the PATH");
    }
    return name;
  }
}
