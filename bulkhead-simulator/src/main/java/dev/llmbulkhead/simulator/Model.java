package dev.llmbulkhead.simulator;

import dev.llmbulkhead.simulator.wire.Answer;
import dev.llmbulkhead.simulator.wire.Prompt;
import dev.llmbulkhead.simulator.wire.Protocol;
import java.time.Duration;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/** The pretend model: what it says, how it counts tokens and how long it takes. */
record Model(
    ToIntFunction<String> tokenizer,
    int usualOutputTokens,
    Duration timeToFirstToken,
    Duration timePerInputToken,
    Duration timePerOutputToken,
    int fullSpeedCalls) {

  /** Words that real tokenizers also count as one token each. */
  private static final List<String> WORDS =
      List.of(" the", " ship", " keeps", " every", " room", " dry", " and", " safe");

  Answer answer(ReceivedCall call, Protocol protocol, Prompt prompt, Reply reply) {
    int input = number(call, SimulatedProvider.INPUT_TOKENS_HEADER, -1);
    if (input < 0) {
      input = inputTokens(prompt);
    }
    if (protocol instanceof Protocol.Reading) {
      return new Answer(call.id(), prompt, input, List.of(), null);
    }
    Answer.ToolCall tool = reply.text == null ? prompt.toolCall().orElse(null) : null;
    if (tool != null) {
      List<String> pieces = List.of(tool.arguments().toString().split("(?<=[{:,])", -1));
      return new Answer(call.id(), prompt, input, pieces, tool);
    }
    return new Answer(call.id(), prompt, input, words(call, prompt, reply), null);
  }

  int inputTokens(Prompt prompt) {
    return prompt.framingTokens() + prompt.texts().stream().mapToInt(tokenizer).sum();
  }

  long nanosToRead(int tokens, int inFlight) {
    return underLoad(timeToFirstToken.plus(timePerInputToken.multipliedBy(tokens)), inFlight);
  }

  long nanosToWrite(int tokens, int inFlight) {
    return underLoad(timePerOutputToken.multipliedBy(tokens), inFlight);
  }

  /** Past its full-speed load, the model shares a fixed throughput among its calls. */
  private long underLoad(Duration alone, int inFlight) {
    return (long) (alone.toNanos() * Math.max(1, (double) inFlight / fullSpeedCalls));
  }

  private List<String> words(ReceivedCall call, Prompt prompt, Reply reply) {
    int cap = prompt.cap() > 0 ? prompt.cap() : Integer.MAX_VALUE;
    if (reply.text != null) {
      return List.of(reply.text.split("(?<=\\S)(?=\\s)", -1)).stream().limit(cap).toList();
    }
    int wanted =
        reply.outputTokens != null
            ? reply.outputTokens
            : number(call, SimulatedProvider.OUTPUT_TOKENS_HEADER, usualOutputTokens);
    return IntStream.range(0, Math.min(wanted, cap))
        .mapToObj(index -> index == 0 ? "So" : WORDS.get((index - 1) % WORDS.size()))
        .toList();
  }

  private static int number(ReceivedCall call, String header, int otherwise) {
    String value = call.headers().get(header);
    return value == null ? otherwise : Integer.parseInt(value);
  }
}
