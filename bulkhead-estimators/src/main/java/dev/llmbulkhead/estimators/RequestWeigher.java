package dev.llmbulkhead.estimators;

import dev.llmbulkhead.estimators.learn.Weigher;
import dev.llmbulkhead.estimators.model.Catalogue;
import dev.llmbulkhead.estimators.model.ModelProfile;
import dev.llmbulkhead.estimators.model.ModelProfile.Framing;
import dev.llmbulkhead.estimators.model.ModelProfile.ToolPrices;
import dev.llmbulkhead.estimators.model.SchemaStyle;
import dev.llmbulkhead.estimators.text.TextCounter;
import dev.llmbulkhead.estimators.text.Vocabulary;
import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.ToolDefinition;
import dev.llmbulkhead.spi.EstimatorProvider.Settings;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Adds up the parts of a request for one model. The share of text to read is set for the request as
 * a whole, so that a long conversation costs as little to weigh as one long message.
 */
final class RequestWeigher implements Weigher {
  /** A schema's start stands for the rest; this much of it is always read. */
  private static final int LEAST_SCHEMA_READ = 256;

  private final ModelProfile profile;
  private final Settings settings;

  /** The catalogue's profile, before the user's settings. */
  private final @Nullable ModelProfile listed;

  private final boolean countedByUser;

  /**
   * Every reply names its model, and mostly the same one. An immutable value, so races are safe.
   */
  private @Nullable Verdict lastServed;

  private record Verdict(String model, boolean differs) {}

  RequestWeigher(
      ModelProfile profile,
      Settings settings,
      @Nullable ModelProfile listed,
      boolean countedByUser) {
    this.profile = profile;
    this.settings = settings;
    this.listed = listed;
    this.countedByUser = countedByUser;
  }

  @Override
  public boolean isKnown() {
    return listed != null;
  }

  @Override
  public boolean hasTokenizer() {
    return countedByUser || profile.text() instanceof Vocabulary;
  }

  @Override
  public boolean givesWayTo(String served) {
    Verdict verdict = lastServed;
    if (verdict == null || !verdict.model.equals(served)) {
      boolean differs = Catalogue.find(served).filter(other -> !other.equals(listed)).isPresent();
      verdict = new Verdict(served, differs);
      lastServed = verdict;
    }
    // The user's counter may be for this name alone.
    return verdict.differs && (!countedByUser || settings.textCounters().containsKey(""));
  }

  @Override
  public double preamble(LlmRequest request) {
    double share = TextCounter.shareToRead(request.textLength());
    return system(request, share, Guesses.IGNORED)
        + tools(request, share, Guesses.IGNORED, false)
        + response(request, share);
  }

  /** Returns a whole number: 0 for an empty request, at least 1 if it holds any text. */
  @Override
  public double tokens(LlmRequest request, Guesses guesses) {
    long length = request.textLength();
    double share = TextCounter.shareToRead(length);
    double tokens =
        conversation(request, share, guesses)
            + tools(request, share, guesses, true)
            + response(request, share);
    if (tokens == 0 && length == 0) {
      return 0;
    }
    Framing framing = profile.framing();
    if (framing.thinking() > 0 && PromptParams.budgetsThinking(request.params())) {
      tokens += framing.thinking();
    }
    return Math.max(1, Math.rint(tokens)) + framing.request();
  }

  private double system(LlmRequest request, double share, Guesses guesses) {
    return request.system().isEmpty()
        ? 0
        : profile.framing().system() + blocks(request.system(), share, guesses);
  }

  private double conversation(LlmRequest request, double share, Guesses guesses) {
    Framing framing = profile.framing();
    double tokens = system(request, share, guesses);
    List<Message> messages = request.messages();
    for (int i = 0; i < messages.size(); i++) {
      Message message = messages.get(i);
      tokens += framing.message() + blocks(message.blocks(), share, guesses);
      if (!message.name().isEmpty()) {
        tokens += 1 + text(message.name(), 1);
      }
    }
    return tokens;
  }

  private double blocks(List<Block> blocks, double share, Guesses guesses) {
    double tokens = 0;
    for (int i = 0; i < blocks.size(); i++) {
      tokens += block(blocks.get(i), share, guesses);
    }
    return tokens;
  }

  private double block(Block block, double share, Guesses guesses) {
    Framing framing = profile.framing();
    return switch (block) {
      case Block.Text(String text) -> text(text, share);
      case Block.ToolCall call ->
          framing.toolCall() + text(call.name(), 1) + text(call.arguments(), share);
      case Block.ToolResult result ->
          framing.toolResult() + text(result.name(), 1) + blocks(result.content(), share, guesses);
      case Block.Opaque opaque -> opaque(opaque, guesses);
    };
  }

  private double opaque(Block.Opaque block, Guesses guesses) {
    guesses.met(block);
    Long byType = settings.opaqueTokensByType().get(block.type());
    if (byType != null) {
      return byType.doubleValue();
    }
    if (settings.opaqueTokens().isPresent() && !block.type().equals(Block.Opaque.SIGNATURE)) {
      return (double) settings.opaqueTokens().getAsLong();
    }
    double tokens = profile.media().tokens(block);
    guesses.media(block, tokens);
    return tokens;
  }

  private double tools(LlmRequest request, double share, Guesses guesses, boolean withUse) {
    if (request.tools().isEmpty()) {
      return 0;
    }
    ToolPrices prices = profile.tools();
    double tokens =
        PromptParams.forcesTool(request.params()) ? prices.forcedPrompt() : prices.prompt();
    if (!PromptParams.isResponsesApi(request.params())) {
      tokens += prices.chatPrompt();
    }
    for (ToolDefinition tool : request.tools()) {
      if (!tool.builtIn()) {
        tokens +=
            prices.each()
                + text(tool.name(), 1)
                + text(tool.description(), share)
                + schema(tool.schema(), prices.style(), share);
      } else if (withUse || !tool.isHosted()) {
        int typical = prices.builtIn().tokens(tool.name().toLowerCase(Locale.ROOT));
        guesses.builtIn(tool, typical);
        tokens += typical;
      }
    }
    return tokens;
  }

  private double response(LlmRequest request, double share) {
    String schema = request.responseSchema().orElse("");
    ToolPrices prices = profile.tools();
    return schema.isEmpty()
        ? 0
        : prices.responsePrompt() + schema(schema, prices.responseStyle(), share);
  }

  private double schema(String json, SchemaStyle style, double share) {
    if (json.isEmpty()) {
      return 0;
    }
    // Four times the share, since the start is a worse sample than windows all along would be.
    int read =
        (int) Math.min(json.length(), Math.max(LEAST_SCHEMA_READ, 4 * share * json.length()));
    return text(style.rewrite(json, read), 1) * json.length() / read;
  }

  private double text(String text, double share) {
    return text.isEmpty() ? 0 : profile.text().tokens(text, share);
  }
}
