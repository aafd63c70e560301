package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.wire.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What one reply has said so far about its tokens and its end. */
public final class Progress {
  private static final TokenUsage NOTHING = TokenUsage.of(0, 0);

  private final JsonObject carried = new JsonObject();
  private final Origins origins = new Origins();
  private TokenUsage stated = NOTHING;
  private boolean textSinceUsage;
  private boolean statedInAdvance;
  private double uncountedTokens;
  private long uncountedPieces;
  private long shownSearches;
  private boolean mayEnd;
  private boolean ended;
  private @Nullable JsonObject error;

  /** Returns what the reply has said of its model and its ids. */
  public Origins origins() {
    return origins;
  }

  /** Notes generated text. An event's text must be noted before its usage, which covers it. */
  void text(double tokens) {
    if (tokens > 0 && !statedInAdvance) {
      textSinceUsage = true;
      uncountedTokens += tokens;
      uncountedPieces++;
    }
  }

  /** Notes the provider's running totals. A zero, which servers pad with, undoes no earlier one. */
  void usage(long input, long output, long cacheRead, long cacheWrite, long reasoning) {
    if (input == 0 && output == 0) {
      return;
    }
    if (output > stated.output()) {
      uncountedTokens = 0;
      uncountedPieces = 0;
    }
    textSinceUsage &= output == 0;
    long in = latest(input, stated.input());
    long out = latest(output, stated.output());
    long read = Math.min(latest(cacheRead, stated.cacheRead()), in);
    long write = Math.min(latest(cacheWrite, stated.cacheWrite()), in - read);
    long thought = Math.min(latest(reasoning, stated.reasoning()), out);
    stated = restated(new TokenUsage(in, out, read, write, thought));
  }

  /** Returns these totals with the other figures that have been stated. */
  private TokenUsage restated(TokenUsage totals) {
    return new TokenUsage(
        totals.input(),
        totals.output(),
        totals.cacheRead(),
        totals.cacheWrite(),
        totals.reasoning(),
        Math.min(stated.hourCacheWrite(), totals.cacheWrite()),
        stated.audioInput(),
        stated.audioCacheRead(),
        stated.audioOutput(),
        stated.webSearches());
  }

  /**
   * Notes how much of the input, the cache reads and the output is audio. A zero undoes nothing.
   */
  void audio(long input, long cacheRead, long output) {
    if (input > 0 || output > 0) {
      stated =
          stated.withAudio(
              latest(input, stated.audioInput()),
              latest(cacheRead, stated.audioCacheRead()),
              latest(output, stated.audioOutput()));
    }
  }

  /** Notes how many web searches there have been in all, unless more are known. */
  void webSearches(long total) {
    if (total > stated.webSearches()) {
      stated = stated.withWebSearches(Math.min(total, JsonObject.MAX_COUNT));
    }
  }

  /** Notes web searches that a reply shows one by one. A stated total is not added to them. */
  void moreWebSearches(long count) {
    shownSearches += count;
    webSearches(shownSearches);
  }

  /**
   * Notes how much of the cache writes already noted is kept for an hour. A zero undoes nothing.
   */
  void hourCacheWrite(long tokens) {
    if (tokens > 0) {
      stated = stated.withHourCacheWrite(Math.min(tokens, stated.cacheWrite()));
    }
  }

  /** Notes that the figures so far are those of the whole reply, whose text is yet to come. */
  void coversAllText() {
    statedInAdvance = true;
  }

  /** Returns an update's input, or the one stated before if the update has none. */
  long inputOr(long input) {
    return latest(input, stated.input());
  }

  private static long latest(long figure, long before) {
    return figure == 0 ? before : Math.min(figure, JsonObject.MAX_COUNT);
  }

  /** Runs an update of the totals that says nothing new about the output, and so covers no text. */
  void withoutOutput(Runnable update) {
    boolean uncovered = textSinceUsage;
    update.run();
    textSinceUsage = uncovered;
  }

  /** Returns the latest value of each of these members that was neither absent nor zero. */
  JsonObject carry(JsonObject update, List<String> keys) {
    for (String key : keys) {
      if (update.count(key) > 0
          || update.get(key) instanceof Map
          || update.get(key) instanceof List) {
        carried.put(key, update.get(key));
      }
    }
    return carried;
  }

  /** Notes that generation has stopped, so that the end of the body is now a normal end. */
  void mayEnd() {
    mayEnd = true;
  }

  /** Notes the reply's own mark of a normal end. */
  public void end() {
    ended = true;
  }

  /** Notes that the body has no more bytes. */
  public void endOfBody() {
    ended |= mayEnd;
  }

  /** Notes an error, given as an object or as its message; null is none. The first one stands. */
  public void error(@Nullable Object value) {
    if (error != null) {
      return;
    }
    if (value instanceof JsonObject object && !object.isEmpty()) {
      error = object;
    } else if (value instanceof String message && !message.isEmpty()) {
      error = new JsonObject();
      error.put("message", message);
    }
  }

  /** Returns the reply's error object. */
  public Optional<JsonObject> error() {
    return Optional.ofNullable(error);
  }

  /** Says whether the reply reached its end with no error. */
  public boolean endedNormally() {
    return ended && error == null;
  }

  /** Returns the provider's figures, plus an estimate of the output that they do not cover. */
  public TokenUsage running() {
    // Each piece of a stream is at least a token, however short.
    long estimate = Math.max(uncountedPieces, Math.round(uncountedTokens));
    if (estimate == 0 || complete().isPresent()) {
      return stated;
    }
    long output = Math.min(stated.output() + estimate, JsonObject.MAX_COUNT);
    return restated(
        new TokenUsage(
            stated.input(), output, stated.cacheRead(), stated.cacheWrite(), stated.reasoning()));
  }

  /** Returns the provider's figures, if they cover the whole of a reply that ended normally. */
  public Optional<TokenUsage> complete() {
    boolean complete = endedNormally() && stated.input() > 0 && !textSinceUsage;
    return complete ? Optional.of(stated) : Optional.empty();
  }
}
