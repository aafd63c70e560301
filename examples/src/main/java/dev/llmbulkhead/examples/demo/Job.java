package dev.llmbulkhead.examples.demo;

import static java.util.stream.Collectors.joining;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/**
 * One call of the burst.
 *
 * @param arrival when it is made, from the start of the burst
 * @param answerTokens how long the provider's answer turns out to be
 */
record Job(Kind kind, Duration arrival, String prompt, int answerTokens) {
  /** The two kinds of call, which are also the bulkhead's classes. */
  enum Kind {
    CHAT("chat", 200, Duration.ofSeconds(2)),
    SUMMARY("summaries", 400, Duration.ofSeconds(3));

    final String label;
    final int maxTokens;
    final Duration patience;

    Kind(String label, int maxTokens, Duration patience) {
      this.label = label;
      this.maxTokens = maxTokens;
      this.patience = patience;
    }
  }

  private static final int POPULAR_QUESTIONS = 10;
  private static final List<String> WORDS =
      List.of("the", "order", "was", "shipped", "on", "time", "but", "its", "invoice", "changed");

  /** Returns the same burst each time: a third is chat, and half of that asks popular questions. */
  static List<Job> burst(int calls, Duration length) {
    var random = new Random(1);
    return Stream.generate(() -> next(random, length)).limit(calls).toList();
  }

  private static Job next(Random random, Duration length) {
    Duration arrival = Duration.ofNanos(random.nextLong(length.toNanos()));
    return switch (random.nextInt(6)) {
      case 0 ->
          new Job(
              Kind.CHAT,
              arrival,
              "How does plan " + random.nextInt(POPULAR_QUESTIONS) + " work?",
              50);
      case 1 -> new Job(Kind.CHAT, arrival, prose(random, 20, 80), random.nextInt(20, 80));
      default ->
          new Job(
              Kind.SUMMARY,
              arrival,
              "Summarise: " + prose(random, 200, 1500),
              random.nextInt(80, 220));
    };
  }

  private static String prose(Random random, int minWords, int maxWords) {
    return random
        .ints(random.nextInt(minWords, maxWords), 0, WORDS.size())
        .mapToObj(WORDS::get)
        .collect(joining(" "));
  }
}
