package dev.llmbulkhead.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.dedup.RequestKey;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.wire.Replies.Outcome;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.IntSupplier;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Whole exchanges in each format: our own samples, and real recordings where there are any. */
@ParameterizedClass
@ValueSource(strings = {"own", "recorded"})
class ExchangesTest {
  /**
   * Reasoning and the provider's own tools bill output that a stream shows in part or not at all.
   */
  private static final Pattern HIDDEN_OUTPUT =
      Pattern.compile("\"reasoning_tokens\": ?[1-9]|executed_tools");

  @Parameter String source;
  private List<Recording> recordings;

  @BeforeEach
  void load() throws IOException {
    recordings = new ArrayList<>();
    for (Recording recording : source.equals("own") ? Recording.own() : Recording.all()) {
      boolean counts =
          recording.uri().getPath().matches(".*(count_tokens|input_tokens|countTokens)");
      assertThat(recording.call().isEmpty()).as("%s", recording).isEqualTo(counts);
      if (!counts) {
        recordings.add(recording);
      }
    }
    assertThat(recordings).isNotEmpty();
  }

  @Test
  void usageIsTheProvidersOwn() {
    for (Recording recording : recordings) {
      Outcome outcome = play(recording, () -> Integer.MAX_VALUE);
      boolean failed =
          recording.status() != 200
              || recording.documents().stream()
                  .anyMatch(d -> d.hasNonNull("error") || d.path("response").hasNonNull("error"));
      Optional<TokenUsage> stated = recording.statedUsage();

      assertThat(outcome.endedNormally()).as("%s", recording).isEqualTo(!failed);
      assertThat(outcome.error().isPresent()).as("%s", recording).isEqualTo(failed);
      assertThat(outcome.finalUsage().isPresent())
          .as("%s", recording)
          .isEqualTo(!failed && stated.isPresent());
      if (stated.isPresent()) {
        TokenUsage usage = outcome.finalUsage().orElse(outcome.usage());
        assertThat(usage.withReasoning(0).withAudio(0, 0, 0).withWebSearches(0))
            .as("%s", recording)
            .isEqualTo(stated.get());
      } else {
        assertThat(outcome.usage().input()).as("%s", recording).isZero();
      }
    }
  }

  @Test
  void howAReplyIsCutOrPackedChangesNothing() {
    Random random = new Random(1);
    for (Recording recording : recordings) {
      Outcome whole = play(recording, () -> Integer.MAX_VALUE);
      byte[] packed = Replies.gzip(recording.response().getBytes(UTF_8));
      assertThat(
              List.of(
                  play(recording, () -> 1),
                  play(recording, () -> 1 + random.nextInt(300)),
                  Replies.play(reader(recording), packed, () -> 1 + random.nextInt(40))))
          .as("%s", recording)
          .containsOnly(whole);
      if (recording.isEventStream()) {
        ReplyReader reader = reader(recording);
        recording.texts().forEach(data -> reader.acceptEvent(null, data));
        reader.end();
        assertThat(Outcome.of(reader)).as("%s", recording).isEqualTo(whole);
      }
    }
  }

  @Test
  void onlyA429ThrottlesAndEveryRemainderIsPassedOn() {
    for (Recording recording : recordings) {
      List<Feedback> feedback = play(recording, () -> Integer.MAX_VALUE).feedback();
      assertThat(feedback.stream().anyMatch(Feedback.Throttled.class::isInstance))
          .as("%s", recording)
          .isEqualTo(recording.status() == 429);
      recording
          .headers()
          .forEach(
              (name, values) -> {
                if (name.matches(
                    ".*(remaining-(requests|tokens)|(requests|put-tokens)-remaining)")) {
                  assertThat(feedback)
                      .as("%s of %s", name, recording)
                      .anyMatch(
                          f ->
                              f instanceof Feedback.Limit l
                                  && l.remaining() == Long.parseLong(values.getFirst()));
                }
              });
    }
  }

  @Test
  void differentBodiesNeverShareAKey() {
    Map<RequestKey, JsonNode> bodies = new HashMap<>();
    for (Recording recording : recordings) {
      WireRequest call = recording.call().orElseThrow();
      RequestKey key = RequestKey.of(call.request());
      assertThat(key).as("%s", recording).isNotNull();
      assertThat(bodies.computeIfAbsent(key, _ -> recording.request()))
          .isEqualTo(recording.request());
      if (recording.status() == 200 && recording.isEventStream()) {
        assertThat(call.streams()).as("%s", recording).isTrue();
      }
    }
  }

  @Test
  void outputOfAChatStreamIsEstimatedWithoutItsUsage() {
    List<Double> errors = new ArrayList<>();
    for (Recording recording : recordings) {
      Optional<TokenUsage> stated = recording.statedUsage();
      boolean hidesOutput = HIDDEN_OUTPUT.matcher(recording.response()).find();
      if (!hidesOutput
          && recording.isEventStream()
          && recording.uri().getPath().endsWith("completions")
          && stated.isPresent()) {
        ReplyReader reader = reader(recording);
        for (JsonNode event : recording.documents()) {
          reader.acceptEvent(
              null, ((ObjectNode) event).without(List.of("usage", "x_groq")).toString());
        }
        reader.end();
        assertThat(reader.finalUsage()).isEmpty();
        // These replies were picked for having no reasoning, which no estimate could know.
        long shown = reader.usage().output() - reader.usage().reasoning();
        errors.add(Math.abs((double) shown / (double) stated.get().output() - 1));
      }
    }
    errors.sort(null);
    double median = errors.get(errors.size() / 2);
    System.out.printf("output: %d streams, median error %.1f%%%n", errors.size(), 100 * median);
    assertThat(median).isLessThan(0.35);
  }

  private static ReplyReader reader(Recording recording) {
    Endpoint endpoint = Endpoint.of("POST", recording.uri()).orElseThrow();
    return endpoint.estimate(0).readReply(recording.status(), recording.headers());
  }

  private static Outcome play(Recording recording, IntSupplier chunkSizes) {
    return Replies.play(reader(recording), recording.response().getBytes(UTF_8), chunkSizes);
  }
}
