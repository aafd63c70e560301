package dev.llmbulkhead.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A real PostgreSQL on loopback, in a folder of its own. */
final class Postgres implements AutoCloseable {
  private static final Path DEBIAN = Path.of("/usr/lib/postgresql");
  private static final boolean AS_ROOT = System.getProperty("user.name").equals("root");

  private final Path programs;
  private final Path folder;
  private final int port;

  static final String MISSING =
      "No initdb is on the PATH or under /usr/lib/postgresql: install PostgreSQL";

  /**
   * Says whether to run the tests, which with {@code -Dpostgres.required} fail without a server.
   */
  static boolean isWanted() throws IOException {
    return findPrograms().isPresent() || Boolean.getBoolean("postgres.required");
  }

  Postgres() throws IOException {
    programs = findPrograms().orElseThrow(() -> new AssertionError(MISSING));
    folder = Files.createTempDirectory("llm-bulkhead-postgres");
    if (AS_ROOT) {
      Files.setOwner(
          folder,
          folder.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName("nobody"));
    }
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    run("initdb", "--username=test", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8");
    start();
  }

  private static Optional<Path> findPrograms() throws IOException {
    var folders = new ArrayList<Path>();
    Stream.of(System.getenv("PATH").split(File.pathSeparator)).map(Path::of).forEach(folders::add);
    if (Files.isDirectory(DEBIAN)) {
      try (Stream<Path> versions = Files.list(DEBIAN)) {
        versions.map(version -> version.resolve("bin")).forEach(folders::add);
      }
    }
    return folders.stream().filter(each -> Files.isExecutable(each.resolve("initdb"))).findFirst();
  }

  String url() {
    return "jdbc:postgresql://127.0.0.1:" + port + "/postgres?user=test";
  }

  void start() throws IOException {
    String options = "-h 127.0.0.1 -p " + port + " -k '' -c fsync=off";
    run("pg_ctl", "start", "--wait", "--log", folder.resolve("log").toString(), "-o", options);
  }

  /** Stops it as a crash would. */
  void crash() throws IOException {
    run("pg_ctl", "stop", "--wait", "--mode=immediate");
  }

  private void run(String program, String... arguments) throws IOException {
    // PostgreSQL refuses to run as root.
    var command =
        new ArrayList<>(AS_ROOT ? List.of("runuser", "-u", "nobody", "--") : List.<String>of());
    command.add(programs.resolve(program).toString());
    command.addAll(List.of(arguments));
    command.add("--pgdata=" + folder.resolve("data"));
    Process process =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.onExit().join().exitValue()).as("%s: %s", command, output).isZero();
  }

  @Override
  public void close() throws IOException {
    crash();
    try (Stream<Path> files = Files.walk(folder)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    }
  }
}
