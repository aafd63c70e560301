package dev.llmbulkhead.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.body.BodyDecoder;
import dev.llmbulkhead.wire.body.BodyListener;
import dev.llmbulkhead.wire.dialect.Dialect;
import dev.llmbulkhead.wire.dialect.Progress;
import dev.llmbulkhead.wire.feedback.FeedbackQueue;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skim;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Watches one reply go by, for its usage, its end and its feedback.
 *
 * <p>Give it the body's bytes, cut anywhere, or its server-sent events; then call {@link #end} at
 * the end of the body, or {@link #close} if reading stops sooner. It takes plain JSON and every
 * kind of stream, gzipped or not, in memory that does not grow with them. It never changes what it
 * is given, and no content makes it throw: what it cannot read it passes over.
 *
 * <p>It is safe for use by several threads, so one may close it while another feeds it.
 *
 * <p>The reader takes plain JSON, server-sent events, a JSON array, one object a line, and
 * Bedrock's binary events. Settle through a {@code Permit}: {@code run} takes the last report of a
 * callback that returns as complete, so there report only {@link #finalUsage}.
 *
 * <h2>Usage</h2>
 *
 * <table>
 * <caption>Where each format states its usage</caption>
 * <tr><th>Format <th>Input <th>Output <th>Normal end of a stream
 * <tr><td>Chat <td>{@code prompt_tokens} <td>{@code completion_tokens}, or the total less the
 *     input if that is more <td>{@code [DONE]}, or the body ends after a {@code finish_reason}
 * <tr><td>Responses <td>{@code input_tokens} <td>{@code output_tokens}
 *     <td>{@code response.completed}, {@code response.incomplete}
 * <tr><td>Anthropic <td>{@code input_tokens} + cache reads + cache writes
 *     <td>{@code output_tokens} <td>{@code message_stop}
 * <tr><td>Gemini <td>{@code promptTokenCount} + {@code toolUsePromptTokenCount}
 *     <td>{@code candidatesTokenCount} + {@code thoughtsTokenCount} <td>The body ends after a
 *     {@code finishReason}
 * <tr><td>Converse <td>{@code inputTokens} + cache reads + cache writes
 *     <td>{@code outputTokens} <td>The body ends after a {@code stopReason}
 * <tr><td>Ollama <td>{@code prompt_eval_count} <td>{@code eval_count} <td>{@code done: true}
 * </table>
 *
 * <p>A zero in a later event never undoes an earlier figure. Anthropic's compaction and advisor
 * iterations are added to both figures. A Chat stream's usage is also read from {@code x_groq} and
 * from inside a choice, where Groq and Moonshot put it.
 *
 * <h2>Feedback</h2>
 *
 * <table>
 * <caption>The feedback of a reply</caption>
 * <tr><th>The reply has <th>Feedback
 * <tr><td>Limits in its headers, or in a 429's body <td>A {@code Limit} for each meter and
 *     period: the one with least left
 * <tr><td>429 <td>{@code Throttled}, with the meter if the error names one
 * <tr><td>429 or 413 whose words or figures show that the request alone passes a limit
 *     <td>{@code Refused(TOO_LARGE)}
 * <tr><td>402, or a 429 that says a budget, balance or spending cap is used up
 *     <td>{@code Refused(SPEND_CAP)}
 * <tr><td>429 for a daily quota of Gemini, or for another with no figure and no wait
 *     <td>{@code Refused(DAILY_LIMIT)}
 * <tr><td>Any other 429 with {@code x-should-retry: false} <td>{@code Refused(TOO_LARGE)},
 *     which fails that call alone
 * <tr><td>503, 529 <td>{@code Overloaded}
 * <tr><td>An error inside a 200 <td>The same as for the status that its code stands for
 * </table>
 *
 * <p>{@code ChargedBy} comes ahead of any other feedback, and with every success of Gemini and
 * Bedrock. The format, host, path and headers tell the provider; an unknown server with OpenAI's
 * format is taken to charge as OpenAI does.
 *
 * <p>Names are read by their words, in any order, so a server need not be known. This covers
 * OpenAI, Anthropic, Azure, Groq, Mistral, Cerebras, Fireworks, OpenRouter, LiteLLM's keys and the
 * IETF's {@code RateLimit} fields.
 *
 * <table>
 * <caption>The words of limit headers</caption>
 * <tr><th>Part <th>Words
 * <tr><td>Figure <td>{@code limit}, {@code remaining}, {@code reset}, {@code window} or
 *     {@code renewalperiod}
 * <tr><td>Meter <td>{@code requests}, {@code tokens}, {@code tokens} with {@code input},
 *     {@code prompt}, {@code output} or {@code generated}; requests if there is none
 * <tr><td>Period <td>{@code minute}, {@code day}, {@code 10-second}, {@code 5m}, or as in
 *     {@code tpm}. Groq's request limit is daily.
 * <tr><td>Passed over <td>Limits on concurrency, images, cost, cached tokens, or anything
 *     unknown
 * </table>
 *
 * <ul>
 *   <li>A time is a span ({@code 6m0s}), a date, or seconds or a finer unit since 1970. A point in
 *       time is measured from the reply's {@code Date}, or else the system clock.
 *   <li>A bare reset is in seconds. Azure writes seconds or milliseconds: the other figures tell
 *       which, and where they cannot, no reset is given. Its -1 is unknown.
 *   <li>The wait is the first above zero of {@code retry-after-ms}, {@code retry-after}, the
 *       error's members and sentences, and the reset of a gateway's spent window. On a success
 *       those headers are ignored.
 * </ul>
 *
 * <h2>What it cannot see</h2>
 *
 * <p>It undoes gzip and deflate, but Brotli and Zstandard bodies yield no usage. OpenAI's Chat
 * streams bring usage only if the request sets {@code stream_options.include_usage}. Without it the
 * output is estimated from the text. Once the reader is closed, that estimate includes 768 tokens
 * of hidden reasoning for OpenAI's models that reason, within the request's maximum. A Responses
 * call with {@code background: true} returns at once with no usage, so the adapters charge its
 * whole reservation.
 */
public final class ReplyReader implements AutoCloseable {
  private static final int COPY_BYTES = 16 << 10;
  private static final int MAX_PLAIN_ERROR_CHARS = 1024;

  private final Progress progress = new Progress();
  private final LlmRequest request;
  private final Dialect dialect;
  private final boolean succeeded;
  private final FeedbackQueue feedback;
  private final BodyDecoder body;
  private final StringBuilder plainError = new StringBuilder(0);
  private byte[] copy = new byte[0];
  private @Nullable String error;
  private boolean begun;
  private boolean closed;

  ReplyReader(
      LlmRequest request,
      Dialect dialect,
      int status,
      Map<String, ? extends List<String>> headers,
      FeedbackQueue feedback) {
    this.request = request;
    this.dialect = dialect;
    this.succeeded = status < 300;
    this.feedback = feedback;
    this.body =
        new BodyDecoder(succeeded ? dialect.replyParts() : Selection.EVERYTHING, new Listener());
    if (succeeded) {
      dialect.readHeaders(headers, progress);
    }
  }

  /** Reads more of the body. */
  public void accept(byte[] bytes) {
    accept(bytes, 0, bytes.length);
  }

  /** Reads more of the body. */
  public synchronized void accept(byte[] bytes, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    if (!closed) {
      body.accept(bytes, offset, offset + length);
      if (!succeeded) {
        int room = MAX_PLAIN_ERROR_CHARS - plainError.length();
        plainError.append(new String(bytes, offset, Math.min(length, room), ISO_8859_1));
      }
    }
  }

  /** Reads the buffer's remaining bytes, and leaves its position where it is. */
  public synchronized void accept(ByteBuffer buffer) {
    if (buffer.hasArray()) {
      accept(buffer.array(), buffer.arrayOffset() + buffer.position(), buffer.remaining());
      return;
    }
    if (copy.length < Math.min(buffer.remaining(), COPY_BYTES)) {
      copy = new byte[Math.min(buffer.remaining(), COPY_BYTES)];
    }
    for (int at = buffer.position(); at < buffer.limit(); ) {
      int length = Math.min(copy.length, buffer.limit() - at);
      buffer.get(at, copy, 0, length);
      accept(copy, 0, length);
      at += length;
    }
  }

  /** Reads a server-sent event that the client has already split off. */
  public synchronized void acceptEvent(@Nullable String name, @Nullable String data) {
    if (!closed) {
      body.event(Objects.requireNonNullElse(name, ""), Objects.requireNonNullElse(data, ""));
    }
  }

  /** Says that the body has been read to its end, and closes the reader. */
  public synchronized void end() {
    if (!closed) {
      close();
      progress.endOfBody();
    }
  }

  /** Stops reading, as after a cancel or a dropped connection. The results stay available. */
  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      body.close();
      if (!succeeded && error == null) {
        // A gateway may answer with a bare sentence. A page of HTML says too much to be trusted.
        boolean sentence = !plainError.isEmpty() && Character.isLetter(plainError.charAt(0));
        var described = new JsonObject();
        described.put("message", sentence ? plainError.toString() : "");
        error = feedback.failed(described);
      }
    }
  }

  /**
   * Returns the feedback that has come since the last call. The limits in the headers are there
   * from the start. The verdict on an error is there once its body has been read, or else on close.
   */
  public synchronized List<Feedback> takeFeedback() {
    return feedback.take();
  }

  /**
   * Returns the reply's model and the ids that it has created since the last call, if either is
   * news. Pass it on as feedback, so that estimates learn from it.
   */
  public synchronized Optional<Feedback.Served> takeServed() {
    return progress.origins().take();
  }

  /**
   * Returns the usage so far, to report while the call runs: the provider's latest figures, plus an
   * estimate of the output that they do not cover. The input is 0 until the provider states it.
   */
  public synchronized TokenUsage usage() {
    TokenUsage shown = progress.running();
    return closed ? HiddenReasoning.addedTo(shown, request, progress.origins().modelName()) : shown;
  }

  /**
   * Returns the usage to settle the call with. It is present only if the reply ended normally and
   * the provider's own figures cover all of it, so it never holds an estimate.
   */
  public synchronized Optional<TokenUsage> finalUsage() {
    return progress.complete();
  }

  /** Says whether the first event of a stream, or the whole of a plain body, has been read. */
  public synchronized boolean hasBegun() {
    return begun;
  }

  /** Says whether the reply is a success that reached its format's normal end, with no error. */
  public synchronized boolean endedNormally() {
    return progress.endedNormally();
  }

  /**
   * Returns the provider's code for the reply's error, such as {@code overloaded_error}, also where
   * that came after HTTP 200. The provider's message is not given, as it may quote the prompt.
   */
  public synchronized Optional<String> error() {
    return Optional.ofNullable(error);
  }

  private final class Listener implements BodyListener {
    @Override
    public void object(Skim skim, boolean whole) {
      JsonObject fields = skim.fields();
      if (succeeded) {
        dialect.read(skim, progress);
        if (whole && dialect.isWholeReply(fields)) {
          progress.end();
        }
      } else {
        progress.error(fields);
      }
      endEvent();
    }

    @Override
    public void done() {
      if (succeeded) {
        progress.end();
      }
    }

    @Override
    public void errorEvent(String name) {
      JsonObject named = new JsonObject();
      named.put("type", name);
      progress.error(named);
      endEvent();
    }

    private void endEvent() {
      begun = true;
      if (error == null) {
        error = progress.error().map(feedback::failed).orElse(null);
      }
    }
  }
}
