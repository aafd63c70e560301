package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.benchmarks.quota.Account.MINUTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.benchmarks.harness.MissingInput;
import dev.llmbulkhead.benchmarks.harness.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;

/** Calls as a production service received them. No trace has output caps, so those are assumed. */
record Trace(String name, List<Call> calls) {
  private static final Pattern MOONCAKE =
      Pattern.compile(
          "\"timestamp\": *(\\d+).*\"input_length\": *(\\d+).*\"output_length\": *(\\d+)"
              + "(?:.*\\[(.*)])?");

  /** Mooncake's times come in clumps this far apart, over which its calls are spread. */
  private static final long CLUMP = Duration.ofSeconds(3).toNanos();

  record Call(long at, Job job) {}

  /** Returns the public traces. Without them, a run that only prints gets a made-up one. */
  static List<Trace> given(Settings settings) throws IOException {
    try {
      Path folder = settings.data("traces", "traces");
      List<Trace> all = allIn(folder);
      if (all.isEmpty()) {
        throw new MissingInput(folder + " holds no gzipped trace");
      }
      return all;
    } catch (MissingInput missing) {
      if (settings.publishes()) {
        throw missing;
      }
      System.err.println("Traffic is generated, since " + missing.getMessage());
      return List.of(generated());
    }
  }

  /** Reads the gzipped traces in a folder: Azure's as CSV, and Mooncake's as JSON lines. */
  static List<Trace> allIn(Path folder) throws IOException {
    List<Trace> all = new ArrayList<>();
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.filter(path -> path.toString().endsWith(".gz")).sorted().toList()) {
        try (var text = new GZIPInputStream(Files.newInputStream(file))) {
          String name = file.getFileName().toString();
          all.add(
              parse(name.substring(0, name.indexOf('.')), new String(text.readAllBytes(), UTF_8)));
        }
      }
    }
    return all;
  }

  /** Returns half an hour of made-up chat, for when no trace is at hand. */
  static Trace generated() {
    var random = new SplittableRandom(1);
    List<Call> calls = new ArrayList<>();
    for (long at = 0; at < 30 * MINUTE.toNanos(); at += (long) (2e8 * random.nextExponential())) {
      calls.add(new Call(at, Mix.CHAT.next(random)));
    }
    return new Trace("generated, not a real trace", calls);
  }

  /** Returns the given trace that tells which prompts begin alike, or made-up conversations. */
  static Trace withPrompts(List<Trace> given) {
    return given.stream().filter(Trace::hasPrompts).findFirst().orElseGet(Trace::conversations);
  }

  private static Trace conversations() {
    var random = new SplittableRandom(1);
    List<Call> calls = new ArrayList<>();
    long end = 30 * MINUTE.toNanos();
    for (long start = 0; start < end; start += (long) (1e9 * random.nextExponential())) {
      Prompt prompt = Prompt.UNIQUE.plus(random.nextLong(500, 20_000), random);
      for (long at = start; at < end; at += (long) (1.5e11 * random.nextExponential())) {
        calls.add(new Call(at, Job.of(prompt.tokens(), random.nextLong(50, 600), prompt, random)));
        prompt = prompt.plus(random.nextLong(300, 3_000), random);
        if (random.nextBoolean()) {
          break;
        }
      }
    }
    return new Trace("generated conversations, not a real trace", calls);
  }

  private static Trace parse(String name, String text) {
    var random = new SplittableRandom(1);
    List<Call> calls = new ArrayList<>();
    for (String line :
        text.lines().filter(row -> !row.isBlank() && !row.startsWith("TIMESTAMP")).toList()) {
      Matcher json = MOONCAKE.matcher(line);
      if (json.find()) {
        calls.add(
            call(
                1_000_000 * Long.parseLong(json.group(1)) + random.nextLong(CLUMP),
                json.group(2),
                json.group(3),
                Objects.requireNonNullElse(json.group(4), ""),
                random));
      } else {
        String[] cells = line.split(",", -1);
        Instant at = Instant.parse(cells[0].replace(' ', 'T') + "Z");
        calls.add(
            call(ChronoUnit.NANOS.between(Instant.EPOCH, at), cells[1], cells[2], "", random));
      }
    }
    long first = calls.stream().mapToLong(Call::at).min().orElseThrow();
    return new Trace(
        name, calls.stream().map(call -> new Call(call.at() - first, call.job())).toList());
  }

  private static Call call(
      long at, String inputs, String outputs, String blocks, RandomGenerator random) {
    long input = Math.max(1, Long.parseLong(inputs));
    long output = Math.max(1, Long.parseLong(outputs));
    Prompt prompt =
        blocks.isEmpty()
            ? Prompt.UNIQUE
            : new Prompt(Stream.of(blocks.split(", *")).map(Integer::valueOf).toList(), input);
    return new Call(at, Job.of(input, output, prompt, random));
  }

  long length() {
    return calls.stream().mapToLong(Call::at).max().orElseThrow();
  }

  boolean hasPrompts() {
    return calls.getFirst().job().prompt() != Prompt.UNIQUE;
  }

  /** Returns its first half for 0, and its second for 1. */
  Trace half(int which) {
    long span = length() / 2 + 1;
    return new Trace(
        name,
        calls.stream()
            .filter(call -> call.at() / span == which)
            .map(call -> new Call(call.at() % span, call.job()))
            .toList());
  }

  /** Returns what it asks of an account's scarce limit in an average minute, with no cache. */
  long askedOf(Account account) {
    return account.cost(calls.stream().map(Call::job)) * MINUTE.toMillis() / (length() / 1_000_000);
  }

  /** Returns the same calls with prompts that no cache can know. */
  Trace uncached() {
    return new Trace(
        name, calls.stream().map(call -> new Call(call.at(), call.job().uncached())).toList());
  }
}
