package dev.llmbulkhead.clients;

import dev.llmbulkhead.clients.Client.Setup;
import dev.llmbulkhead.http.HttpBulkhead;
import java.net.URI;
import java.util.function.Function;

/** Every client that has an adapter, in both of its styles. */
@SuppressWarnings("ImmutableEnumChecker") // Constructor references hold no state.
enum Clients {
  JDK(JdkClient::new, false),
  JDK_ASYNC(JdkClient::new, true),
  OKHTTP(BareOkHttpClient::new, false),
  OKHTTP_ASYNC(BareOkHttpClient::new, true),
  OPENAI(OpenAiSdkClient::new, false),
  OPENAI_ASYNC(OpenAiSdkClient::new, true),
  ANTHROPIC(AnthropicSdkClient::new, false),
  ANTHROPIC_ASYNC(AnthropicSdkClient::new, true),
  BEDROCK(BedrockSdkClient::new, false),
  BEDROCK_ASYNC(BedrockSdkClient::new, true),
  GENAI(GenAiSdkClient::new, false),
  GENAI_ASYNC(GenAiSdkClient::new, true),
  LANGCHAIN4J(LangChainClient::new, false),
  LANGCHAIN4J_ASYNC(LangChainClient::new, true),
  REST_CLIENT(SpringRestClient::intercepted, false),
  REST_CLIENT_FACTORY(SpringRestClient::byFactory, false),
  WEB_CLIENT(SpringWebClient::new, true);

  private final Function<Setup, Client> factory;
  private final boolean async;

  Clients(Function<Setup, Client> factory, boolean async) {
    this.factory = factory;
    this.async = async;
  }

  Client open(HttpBulkhead bulkhead, URI provider, String key, int retries) {
    return factory.apply(new Setup(bulkhead, provider, key, retries, async));
  }
}
