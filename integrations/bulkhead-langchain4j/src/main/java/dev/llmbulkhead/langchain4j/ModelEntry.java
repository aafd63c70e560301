package dev.llmbulkhead.langchain4j;

import static java.lang.StackWalker.Option.RETAIN_CLASS_REFERENCE;

import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.language.LanguageModel;
import dev.langchain4j.model.scoring.ScoringModel;
import java.util.List;
import java.util.stream.Stream;

/**
 * Tells a new request from a retry of the same content. Only a new one comes through a method of a
 * model's interface; LangChain4j's timer calls the HTTP client directly.
 */
final class ModelEntry {
  private static final List<Class<?>> MODELS =
      List.of(ChatModel.class, EmbeddingModel.class, LanguageModel.class, ScoringModel.class);

  private static final StackWalker STACK = StackWalker.getInstance(RETAIN_CLASS_REFERENCE);

  private ModelEntry() {}

  static boolean isOnThisThread() {
    return STACK.walk(frames -> frames.anyMatch(ModelEntry::entersAModel));
  }

  private static boolean entersAModel(StackWalker.StackFrame frame) {
    return MODELS.stream()
        .filter(model -> model.isAssignableFrom(frame.getDeclaringClass()))
        .flatMap(model -> Stream.of(model.getMethods()))
        .anyMatch(method -> method.getName().equals(frame.getMethodName()));
  }
}
