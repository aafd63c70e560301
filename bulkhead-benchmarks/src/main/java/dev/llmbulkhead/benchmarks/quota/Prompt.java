package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.random.RandomGenerator;

/** A prompt as the ids of its blocks of 512 tokens. Equal ids are a shared prefix. */
final class Prompt {
  /** One that shares nothing with any other, and is never cached. */
  static final Prompt UNIQUE = new Prompt(List.of(), 0);

  private static final int BLOCK = 512;

  /** By last block and length. Every client is played the same prompts, and hashing is slow. */
  private static final Map<List<Long>, LlmRequest> REQUESTS = new ConcurrentHashMap<>();

  private final List<Integer> blocks;
  private final long tokens;

  Prompt(List<Integer> blocks, long tokens) {
    this.blocks = blocks;
    this.tokens = tokens;
  }

  long tokens() {
    return tokens;
  }

  /** Returns this with new text at its end. */
  Prompt plus(long more, RandomGenerator random) {
    var longer = new ArrayList<>(blocks.subList(0, (int) (tokens / BLOCK)));
    while ((long) longer.size() * BLOCK < tokens + more) {
      longer.add(random.nextInt());
    }
    return new Prompt(longer, tokens + more);
  }

  /** Returns a capped request with the digests of a text that has these blocks. */
  LlmRequest request() {
    return REQUESTS.computeIfAbsent(
        List.of(blocks.isEmpty() ? 0L : blocks.getLast(), tokens), _ -> digested());
  }

  private LlmRequest digested() {
    var text = new StringBuilder();
    blocks.forEach(id -> text.repeat(HexFormat.of().toHexDigits(id), BLOCK / 2));
    text.setLength((int) Math.min(text.length(), 4 * tokens));
    var digests = LlmRequest.builder().user(text.toString()).build().prefixes();
    return LlmRequest.builder().user("").maxTokens(1).prefixes(digests).build();
  }

  /** A provider's cache, which keeps a block for five minutes after its last use. */
  static final class Cache {
    private static final long LIFE = Duration.ofMinutes(5).toNanos();

    private final Map<Integer, Long> lapses = new HashMap<>();

    long read(Prompt prompt, long now) {
      int held = 0;
      while (held < prompt.blocks.size()
          && lapses.getOrDefault(prompt.blocks.get(held), now) > now) {
        held++;
      }
      return Math.min(prompt.tokens, (long) held * BLOCK);
    }

    void write(Prompt prompt, long now) {
      prompt.blocks.forEach(id -> lapses.put(id, now + LIFE));
    }
  }
}
