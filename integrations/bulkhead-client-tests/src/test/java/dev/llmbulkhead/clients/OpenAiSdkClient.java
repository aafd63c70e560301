package dev.llmbulkhead.clients;

import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.core.http.AsyncStreamResponse;
import com.openai.models.FunctionDefinition;
import com.openai.models.chat.completions.ChatCompletion;
import com.openai.models.chat.completions.ChatCompletionChunk;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import com.openai.models.chat.completions.ChatCompletionStreamOptions;
import com.openai.models.chat.completions.ChatCompletionToolMessageParam;
import com.openai.models.models.ModelListParams;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import java.util.Optional;

final class OpenAiSdkClient extends Client {
  private final OpenAIClient client;

  OpenAiSdkClient(Setup setup) {
    super(setup);
    OpenAIClient bare =
        OpenAIOkHttpClient.builder()
            .baseUrl(setup.provider() + "/v1")
            .apiKey(setup.key())
            .maxRetries(setup.retries())
            .build();
    client = BulkheadOpenAi.protect(bare, setup.bulkhead());
  }

  @Override
  void call(Ask ask, Answer answer) {
    ChatCompletionCreateParams params = params(ask);
    if (async) {
      callAsync(params, ask, answer);
      return;
    }
    answer.cancelWith(Thread.currentThread()::interrupt);
    if (!ask.streamed()) {
      answer.whole(text(client.chat().completions().create(params)), null);
      return;
    }
    try (var chunks = client.chat().completions().createStreaming(params)) {
      var _ = chunks.stream().allMatch(chunk -> answer.piece(text(chunk)));
      answer.end(null);
    }
  }

  private void callAsync(ChatCompletionCreateParams params, Ask ask, Answer answer) {
    var completions = client.async().chat().completions();
    if (!ask.streamed()) {
      var reply = completions.create(params);
      answer.cancelWith(() -> reply.cancel(true));
      var _ = reply.thenApply(OpenAiSdkClient::text).whenComplete(answer::whole);
      return;
    }
    var chunks = completions.createStreaming(params);
    answer.cancelWith(chunks::close);
    chunks.subscribe(
        new AsyncStreamResponse.Handler<>() {
          @Override
          public void onNext(ChatCompletionChunk chunk) {
            if (!answer.piece(text(chunk))) {
              chunks.close();
            }
          }

          @Override
          public void onComplete(Optional<Throwable> failure) {
            answer.end(failure.orElse(null));
          }
        });
  }

  private static ChatCompletionCreateParams params(Ask ask) {
    var params =
        ChatCompletionCreateParams.builder()
            .model(ask.model())
            .maxCompletionTokens(Ask.MAX_TOKENS)
            .addUserMessage(ask.prompt());
    if (ask.streamed()) {
      params.streamOptions(ChatCompletionStreamOptions.builder().includeUsage(true).build());
    }
    if (ask.round() != Ask.Round.NO_TOOLS) {
      params.addFunctionTool(FunctionDefinition.builder().name("weather").build());
    }
    if (ask.round() == Ask.Round.BRINGS_RESULT) {
      params.addMessage(
          ChatCompletionToolMessageParam.builder().toolCallId("1").content("sunny").build());
    }
    ask.headers().forEach(params::putAdditionalHeader);
    return params.build();
  }

  private static String text(ChatCompletion reply) {
    return reply.choices().getFirst().message().content().orElse("");
  }

  private static String text(ChatCompletionChunk chunk) {
    return chunk.choices().stream().findFirst().flatMap(c -> c.delta().content()).orElse("");
  }

  @Override
  void listModels(Ask ask) {
    var params = ModelListParams.builder();
    ask.headers().forEach(params::putAdditionalHeader);
    var _ =
        async
            ? client.async().models().list(params.build()).join()
            : client.models().list(params.build());
  }

  @Override
  void close() {
    client.close();
  }
}
