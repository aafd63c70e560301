package dev.llmbulkhead.request;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * Digests of ever longer beginnings of a prompt, from which a bulkhead tells what a provider's
 * cache may hold. They hold no text, but are not cryptographic. Two prompts that begin alike have
 * the same digests that far: about one for each 2,000 characters or message, and fewer in a long
 * prompt.
 */
public final class Prefixes {
  private static final int STRIDE = 2_048;
  private static final int STRIDES_TO_DOUBLE = 64;

  /** What a piece of media weighs, in characters. */
  private static final int MEDIA = 4_000;

  private long[] digests = new long[8];
  private long[] ends = new long[8];
  private int size;
  private long digest;
  private long length;

  Prefixes(LlmRequest request) {
    for (ToolDefinition tool : request.tools()) {
      add(tool.hashCode(), tool.description().length() + tool.schema().length());
    }
    add(request.system());
    for (Message message : request.messages()) {
      add(message.role().name().hashCode(), 0);
      add(message.blocks());
    }
  }

  private void add(List<Block> blocks) {
    for (Block block : blocks) {
      switch (block) {
        case Block.Text text -> add(text.text());
        case Block.ToolCall call -> add(call.arguments());
        case Block.ToolResult result -> add(result.content());
        case Block.Opaque media -> add(media.hashCode(), MEDIA);
      }
      if (length - lastEnd() >= stride() / 4) {
        mark();
      }
    }
  }

  private void add(String text) {
    for (int from = 0; from < text.length(); ) {
      int to = (int) Math.min(text.length(), from + Math.max(1, lastEnd() + stride() - length));
      add(text.substring(from, to).hashCode(), to - from);
      from = to;
    }
  }

  private void add(int hash, int characters) {
    digest = Long.rotateLeft((digest + hash) * 0x9E3779B97F4A7C15L, 29) + characters;
    length += characters;
    if (length - lastEnd() >= stride()) {
      mark();
    }
  }

  private long stride() {
    return Math.max(STRIDE, lastEnd() / STRIDES_TO_DOUBLE);
  }

  private long lastEnd() {
    return size == 0 ? 0 : ends[size - 1];
  }

  private void mark() {
    if (size == digests.length) {
      digests = Arrays.copyOf(digests, 2 * size);
      ends = Arrays.copyOf(ends, 2 * size);
    }
    digests[size] = digest;
    ends[size++] = length;
  }

  /** Returns how many there are; none for a short prompt. */
  public int size() {
    return size;
  }

  /** Returns the digest of one beginning, from the shortest at 0. */
  public long digest(int index) {
    return digests[Objects.checkIndex(index, size)];
  }

  /** Returns about what share of the whole prompt that beginning is, from 0 to 1. */
  public double share(int index) {
    return (double) ends[Objects.checkIndex(index, size)] / length;
  }
}
