package dev.llmbulkhead.clients;

import dev.langchain4j.agent.tool.Tool;
import dev.langchain4j.data.message.UserMessage;
import dev.langchain4j.http.client.HttpMethod;
import dev.langchain4j.http.client.HttpRequest;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.chat.StreamingChatModel;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.chat.response.PartialResponse;
import dev.langchain4j.model.chat.response.PartialResponseContext;
import dev.langchain4j.model.chat.response.StreamingChatResponseHandler;
import dev.langchain4j.model.openai.OpenAiChatModel;
import dev.langchain4j.model.openai.OpenAiStreamingChatModel;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.TokenStream;
import dev.llmbulkhead.http.CallHandle;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.langchain4j.BulkheadLangChain4j;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Flow;

/** Its older style is a blocking call or a handler; its newer, a future or a publisher. */
final class LangChainClient extends Client {
  /** LangChain4j takes headers for a model, and asks for them on each request. */
  private static final ScopedValue<Map<String, String>> HEADERS = ScopedValue.newInstance();

  private final Setup setup;
  private final ChatModel model;
  private final StreamingChatModel streamingModel;
  private final List<CallHandle> handles = new CopyOnWriteArrayList<>();

  public interface Assistant {
    String ask(String prompt);

    CompletableFuture<String> askAsync(String prompt);

    TokenStream stream(String prompt);
  }

  public static final class Tools {
    @Tool
    public String weather() throws InterruptedException {
      // A tool that is not done at once leaves the next round to the tool's own thread.
      Thread.sleep(20);
      return "sunny";
    }
  }

  LangChainClient(Setup setup) {
    super(setup);
    this.setup = setup;
    model =
        OpenAiChatModel.builder()
            .httpClientBuilder(BulkheadLangChain4j.httpClientBuilder(setup.bulkhead()))
            .baseUrl(setup.provider() + "/v1")
            .apiKey(setup.key())
            .modelName(Ask.MODEL)
            .maxCompletionTokens(Ask.MAX_TOKENS)
            .customHeaders(() -> HEADERS.orElse(Map.of()))
            .maxRetries(setup.retries())
            .build();
    streamingModel =
        OpenAiStreamingChatModel.builder()
            .httpClientBuilder(BulkheadLangChain4j.httpClientBuilder(setup.bulkhead()))
            .baseUrl(setup.provider() + "/v1")
            .apiKey(setup.key())
            .modelName(Ask.MODEL)
            .maxCompletionTokens(Ask.MAX_TOKENS)
            .customHeaders(() -> HEADERS.orElse(Map.of()))
            .build();
  }

  @Override
  void call(Ask ask, Answer answer) {
    ScopedValue.where(HEADERS, ask.headers()).run(() -> send(ask, answer));
  }

  private void send(Ask ask, Answer answer) {
    if (ask.streamed() && async) {
      streamingModel.chat(ask.prompt()).subscribe(new Pieces(answer));
    } else if (ask.streamed()) {
      // A handler has no way to cancel before the first token, so this takes a handle.
      CallHandle handle = Caller.anonymous().openHandle();
      handles.add(handle);
      answer.cancelWith(handle::close);
      handle.caller().run(() -> streamingModel.chat(ask.prompt(), new Handler(answer)));
    } else if (async) {
      var reply = model.chatAsync(request(ask));
      answer.cancelWith(() -> reply.cancel(true));
      var _ = reply.thenApply(response -> response.aiMessage().text()).whenComplete(answer::whole);
    } else {
      answer.cancelWith(Thread.currentThread()::interrupt);
      answer.whole(model.chat(request(ask)).aiMessage().text(), null);
    }
  }

  private static ChatRequest request(Ask ask) {
    return ChatRequest.builder()
        .modelName(ask.model())
        .messages(UserMessage.from(ask.prompt()))
        .build();
  }

  @Override
  void toolLoop(Ask ask, Answer answer) {
    Assistant assistant =
        AiServices.builder(Assistant.class)
            .chatModel(model)
            .streamingChatModel(streamingModel)
            .tools(new Tools())
            .build();
    if (ask.streamed()) {
      assistant.stream(ask.prompt())
          .onPartialResponse(answer::piece)
          .onCompleteResponse(_ -> answer.end(null))
          .onError(answer::end)
          .start();
    } else if (async) {
      var _ = assistant.askAsync(ask.prompt()).whenComplete(answer::whole);
    } else {
      answer.whole(assistant.ask(ask.prompt()), null);
    }
  }

  @Override
  void listModels(Ask ask) {
    HttpRequest request =
        HttpRequest.builder()
            .method(HttpMethod.GET)
            .url(setup.provider() + "/v1/models")
            .addHeaders(ask.headers())
            .build();
    var client = BulkheadLangChain4j.httpClientBuilder(setup.bulkhead()).build();
    var _ = async ? client.executeAsync(request).join() : client.execute(request);
  }

  @Override
  void close() {
    handles.forEach(CallHandle::close);
  }

  private record Handler(Answer answer) implements StreamingChatResponseHandler {
    @Override
    public void onPartialResponse(PartialResponse partial, PartialResponseContext context) {
      if (!answer.piece(partial.text())) {
        context.streamingHandle().cancel();
      }
    }

    @Override
    public void onCompleteResponse(ChatResponse response) {
      answer.end(null);
    }

    @Override
    public void onError(Throwable failure) {
      answer.end(failure);
    }
  }

  private static final class Pieces implements Flow.Subscriber<String> {
    private final Answer answer;
    private Flow.Subscription subscription;

    Pieces(Answer answer) {
      this.answer = answer;
    }

    @Override
    public void onSubscribe(Flow.Subscription subscription) {
      this.subscription = subscription;
      answer.cancelWith(subscription::cancel);
      subscription.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(String piece) {
      if (!answer.piece(piece)) {
        subscription.cancel();
      }
    }

    @Override
    public void onError(Throwable failure) {
      answer.end(failure);
    }

    @Override
    public void onComplete() {
      answer.end(null);
    }
  }
}
