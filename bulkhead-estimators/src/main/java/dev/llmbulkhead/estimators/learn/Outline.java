package dev.llmbulkhead.estimators.learn;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.StateId;
import dev.llmbulkhead.request.ToolDefinition;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * A request as learning sees it: a figure for what can be counted, and digests of what cannot.
 *
 * @param model the digest of the model that it was weighed for
 * @param counted whether the text is counted well enough to need no correction
 * @param visible the tokens of all but the parts, and the extra ones
 * @param extra the request's extra tokens
 * @param preamble what of {@code visible} a later request has to send again
 * @param midTurn whether it answers a tool call, so that earlier reasoning is read again
 */
record Outline(
    long model,
    boolean counted,
    double visible,
    long extra,
    double preamble,
    boolean midTurn,
    List<Part> parts) {
  private static final int MOST_PARTS = 256;

  enum Nature {
    MEDIA,
    STATE,
    HOSTED_TOOLS
  }

  /**
   * Something whose tokens can only be guessed.
   *
   * @param sort the digest of what it is for this model, such as a document given by its id
   * @param identity the digest of this very one for this model, or {@link #ANONYMOUS}
   * @param stateId the digest of the provider's id alone, or {@link #ANONYMOUS}
   */
  record Part(Nature nature, long sort, long identity, long stateId, double guess) {
    static final long ANONYMOUS = 0;
  }

  /** Says whether a request is only text, tools that the caller runs, and inline images. */
  static boolean isPlain(LlmRequest request) {
    for (int i = 0; i < request.messages().size(); i++) {
      if (!isPlain(request.messages().get(i).blocks())) {
        return false;
      }
    }
    return request.references().isEmpty() && !request.hasHostedTools() && isPlain(request.system());
  }

  private static boolean isPlain(List<Block> blocks) {
    for (int i = 0; i < blocks.size(); i++) {
      Block block = blocks.get(i);
      if ((block instanceof Block.ToolResult result && !isPlain(result.content()))
          || (block instanceof Block.Opaque media && !hasFormula(media))) {
        return false;
      }
    }
    return true;
  }

  private static boolean hasFormula(Block.Opaque block) {
    return block.type().equals(Block.Opaque.SIGNATURE)
        || (block.type().equals(Block.Opaque.IMAGE) && isInline(block));
  }

  private static boolean isInline(Block.Opaque block) {
    return block.source() != null && !(block.source() instanceof MediaSource.Reference);
  }

  /**
   * Weighs a request.
   *
   * @param mayBeContinued whether to find its preamble
   */
  static Outline of(LlmRequest request, String model, Weigher weigher, boolean mayBeContinued) {
    var found = new Finder(Digest.of(model), weigher.hasTokenizer());
    double tokens = weigher.tokens(request, found);
    List<Part> parts = found.finish(request);
    for (Part part : parts) {
      tokens -= part.guess;
    }
    List<Message> messages = request.messages();
    return new Outline(
        found.model,
        weigher.hasTokenizer(),
        tokens,
        request.extraInputTokens(),
        mayBeContinued ? weigher.preamble(request) : 0,
        !messages.isEmpty() && messages.getLast().role() == Message.Role.TOOL,
        parts);
  }

  /** Returns a copy that comes to another estimator's figure, and needs no correction. */
  Outline totalling(long tokens) {
    double rest = tokens - extra - parts.stream().mapToDouble(Part::guess).sum();
    return new Outline(model, true, rest, extra, preamble, midTurn, parts);
  }

  boolean has(Nature nature) {
    for (int i = 0; i < parts.size(); i++) {
      if (parts.get(i).nature == nature) {
        return true;
      }
    }
    return false;
  }

  private static final class Finder implements Weigher.Guesses {
    final long model;
    private final boolean trustsFormulas;
    private final List<Part> parts = new ArrayList<>();
    private final Set<String> locations = new HashSet<>();
    private long tools;
    private double toolTokens;

    Finder(long model, boolean trustsFormulas) {
      this.model = model;
      this.trustsFormulas = trustsFormulas;
    }

    @Override
    public void met(Block.Opaque block) {
      if (block.source() instanceof MediaSource.Reference(String location)) {
        locations.add(location);
      }
    }

    @Override
    public void media(Block.Opaque block, double tokens) {
      if (tokens == 0 || (trustsFormulas && hasFormula(block)) || parts.size() >= MOST_PARTS) {
        return;
      }
      long sort = Digest.of(Digest.of(model, block.type()), block.detail());
      sort = Digest.of(sort, isInline(block) || block.size() != null ? 1 : 0);
      MediaSource source = block.source();
      // Whether old reasoning is read depends on where it stands, not on which it is.
      long identity =
          source == null || block.type().equals(Block.Opaque.ENCRYPTED)
              ? Part.ANONYMOUS
              : Digest.of(Digest.of(sort, (long) tokens), source);
      parts.add(new Part(Nature.MEDIA, sort, identity, Part.ANONYMOUS, tokens));
    }

    @Override
    public void builtIn(ToolDefinition tool, double tokens) {
      if (tool.isHosted()) {
        tools += Digest.of(model, tool.name()); // A sum, so that their order does not count.
        toolTokens += tokens;
      }
    }

    List<Part> finish(LlmRequest request) {
      List<StateId> references = request.references();
      for (int i = 0; i < references.size() && parts.size() < 2 * MOST_PARTS; i++) {
        StateId state = references.get(i);
        boolean unseen =
            switch (state.kind()) {
              case RESPONSE, CONVERSATION, ITEM, PROMPT -> true;
              case FILE -> !locations.contains(state.id());
              case ENCRYPTED, TOOL_STATE -> false;
            };
        if (unseen) {
          long sort = Digest.of(model, state.kind().name());
          long id = Digest.of(state.id());
          parts.add(new Part(Nature.STATE, sort, Digest.of(sort, id), id, 0));
        }
      }
      if (request.hasHostedTools()) {
        parts.add(
            new Part(
                Nature.HOSTED_TOOLS,
                Digest.of(model, tools),
                Part.ANONYMOUS,
                Part.ANONYMOUS,
                toolTokens));
      }
      return parts;
    }
  }
}
