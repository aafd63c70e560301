package dev.llmbulkhead.clients;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.core.http.AsyncStreamResponse;
import com.anthropic.models.messages.ContentBlockParam;
import com.anthropic.models.messages.Message;
import com.anthropic.models.messages.MessageCountTokensParams;
import com.anthropic.models.messages.MessageCreateParams;
import com.anthropic.models.messages.RawMessageStreamEvent;
import com.anthropic.models.messages.TextBlock;
import com.anthropic.models.messages.TextDelta;
import com.anthropic.models.messages.Tool;
import com.anthropic.models.messages.ToolResultBlockParam;
import dev.llmbulkhead.anthropic.BulkheadAnthropic;
import java.util.List;
import java.util.Optional;

final class AnthropicSdkClient extends Client {
  private final AnthropicClient client;

  AnthropicSdkClient(Setup setup) {
    super(setup);
    AnthropicClient bare =
        AnthropicOkHttpClient.builder()
            .baseUrl(setup.provider().toString())
            .apiKey(setup.key())
            .maxRetries(setup.retries())
            .build();
    client = BulkheadAnthropic.protect(bare, setup.bulkhead());
  }

  @Override
  void call(Ask ask, Answer answer) {
    MessageCreateParams params = params(ask);
    if (async) {
      callAsync(params, ask, answer);
      return;
    }
    answer.cancelWith(Thread.currentThread()::interrupt);
    if (!ask.streamed()) {
      answer.whole(text(client.messages().create(params)), null);
      return;
    }
    try (var events = client.messages().createStreaming(params)) {
      var _ = events.stream().allMatch(event -> take(event, answer));
    }
  }

  private void callAsync(MessageCreateParams params, Ask ask, Answer answer) {
    if (!ask.streamed()) {
      var reply = client.async().messages().create(params);
      answer.cancelWith(() -> reply.cancel(true));
      var _ = reply.thenApply(AnthropicSdkClient::text).whenComplete(answer::whole);
      return;
    }
    var events = client.async().messages().createStreaming(params);
    answer.cancelWith(events::close);
    events.subscribe(
        new AsyncStreamResponse.Handler<>() {
          @Override
          public void onNext(RawMessageStreamEvent event) {
            if (!take(event, answer)) {
              events.close();
            }
          }

          @Override
          public void onComplete(Optional<Throwable> failure) {
            answer.end(failure.orElse(null));
          }
        });
  }

  private static MessageCreateParams params(Ask ask) {
    var params =
        MessageCreateParams.builder()
            .model(ask.model())
            .maxTokens(Ask.MAX_TOKENS)
            .addUserMessage(ask.prompt());
    if (ask.round() != Ask.Round.NO_TOOLS) {
      params.addTool(
          Tool.builder().name("weather").inputSchema(Tool.InputSchema.builder().build()).build());
    }
    if (ask.round() == Ask.Round.BRINGS_RESULT) {
      var result = ToolResultBlockParam.builder().toolUseId("1").content("sunny").build();
      params.addUserMessageOfContentBlockParams(List.of(ContentBlockParam.ofToolResult(result)));
    }
    ask.headers().forEach(params::putAdditionalHeader);
    return params.build();
  }

  private static String text(Message reply) {
    return reply.content().getFirst().text().map(TextBlock::text).orElse("");
  }

  private static boolean take(RawMessageStreamEvent event, Answer answer) {
    if (event.isMessageStop()) {
      answer.end(null);
    }
    return answer.piece(
        event.contentBlockDelta().flatMap(e -> e.delta().text()).map(TextDelta::text).orElse(""));
  }

  /** Counting tokens is the closer call: it is a POST with a prompt. */
  @Override
  void listModels(Ask ask) {
    var params = MessageCountTokensParams.builder().model(ask.model()).addUserMessage(ask.prompt());
    ask.headers().forEach(params::putAdditionalHeader);
    var _ =
        async
            ? client.async().messages().countTokens(params.build()).join()
            : client.messages().countTokens(params.build());
  }

  @Override
  void close() {
    client.close();
  }
}
