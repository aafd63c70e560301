package dev.llmbulkhead.wire;

import dev.llmbulkhead.wire.dialect.AnthropicMessages;
import dev.llmbulkhead.wire.dialect.AnyModel;
import dev.llmbulkhead.wire.dialect.BedrockConverse;
import dev.llmbulkhead.wire.dialect.Dialect;
import dev.llmbulkhead.wire.dialect.Gemini;
import dev.llmbulkhead.wire.dialect.Ollama;
import dev.llmbulkhead.wire.dialect.OpenAiChat;
import dev.llmbulkhead.wire.dialect.OpenAiEmbeddings;
import dev.llmbulkhead.wire.dialect.OpenAiResponses;
import dev.llmbulkhead.wire.feedback.Provider;

/** The shape of a call's request and reply, whichever server takes it. */
public enum WireFormat {
  /** OpenAI's Chat Completions and older Completions, and the servers that copy them. */
  OPENAI_CHAT,
  /** OpenAI's Responses. */
  OPENAI_RESPONSES,
  /** OpenAI's Embeddings, and Ollama's own. */
  OPENAI_EMBEDDINGS,
  /** Anthropic's Messages, also on Vertex AI and Bedrock. */
  ANTHROPIC_MESSAGES,
  /** Gemini's generateContent, also on Vertex AI. */
  GEMINI,
  /** Bedrock's Converse. */
  BEDROCK_CONVERSE,
  /** Ollama's own chat and generate. */
  OLLAMA,
  /** A model's own format, as on Bedrock's InvokeModel or llama.cpp, read by its usual names. */
  OTHER,
  /** Like {@link #OTHER}, for embeddings and reranking, which generate nothing. */
  OTHER_EMBEDDINGS;

  boolean generates() {
    return this != OPENAI_EMBEDDINGS && this != OTHER_EMBEDDINGS;
  }

  Dialect dialect() {
    return switch (this) {
      case OPENAI_CHAT -> new OpenAiChat();
      case OPENAI_RESPONSES -> new OpenAiResponses();
      case OPENAI_EMBEDDINGS -> new OpenAiEmbeddings();
      case ANTHROPIC_MESSAGES -> new AnthropicMessages();
      case GEMINI -> new Gemini(true);
      case BEDROCK_CONVERSE -> new BedrockConverse();
      case OLLAMA -> new Ollama();
      case OTHER, OTHER_EMBEDDINGS -> new AnyModel();
    };
  }

  Provider usualProvider() {
    return switch (this) {
      case OPENAI_CHAT, OPENAI_RESPONSES, OPENAI_EMBEDDINGS, OLLAMA, OTHER, OTHER_EMBEDDINGS ->
          Provider.OPENAI;
      case ANTHROPIC_MESSAGES -> Provider.ANTHROPIC;
      case GEMINI -> Provider.GEMINI;
      case BEDROCK_CONVERSE -> Provider.BEDROCK;
    };
  }
}
