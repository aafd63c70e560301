package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;

import com.openai.client.OpenAIClient;
import com.openai.client.OpenAIClientImpl;
import com.openai.client.okhttp.OkHttpClient;
import com.openai.core.ClientOptions;
import com.openai.core.http.HttpRequest;
import com.openai.core.http.HttpRequestAuthenticator;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.simulator.ReceivedCall;
import java.util.Collection;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** A signer that covers every header, as AWS's does, must see only those that are sent. */
class SigningTest extends Scenario {
  SigningTest() {
    super(Clients.JDK);
  }

  @Test
  void anAuthenticatorOfOpenAisSdkSignsNoReservedHeader() throws Exception {
    use(slots(1));
    var closes = new AtomicInteger();
    var signer =
        new HttpRequestAuthenticator() {
          @Override
          public HttpRequest authenticate(HttpRequest request) {
            String signature = signatureOf(request.headers().names());
            return request.toBuilder().putHeader("authorization", signature).build();
          }

          @Override
          public void close() {
            closes.incrementAndGet();
          }
        };
    ClientOptions.Builder options =
        ClientOptions.builder()
            .httpClient(OkHttpClient.builder().build())
            .baseUrl(provider.openAiBaseUrl());
    // The SDK's Bedrock module sets this, in Kotlin.
    ClientOptions.Builder.class
        .getMethod("httpRequestAuthenticator", HttpRequestAuthenticator.class)
        .invoke(options, signer);
    OpenAIClient openAi = BulkheadOpenAi.protect(new OpenAIClientImpl(options.build()), bulkhead);
    var params = ChatCompletionCreateParams.builder().model(Ask.MODEL).addUserMessage("Hi");
    Caller.ofTenant("acme").headers().forEach(params::putAdditionalHeader);

    openAi.async().chat().completions().create(params.build()).join();
    System.gc();
    openAi.chat().completions().create(params.build());

    assertThat(provider.calls()).hasSize(2).allSatisfy(SigningTest::assertVerifies);
    assertThat(tenants()).containsExactly("acme", "acme");
    assertThat(closes).hasValue(0);
    openAi.close();
    assertThat(closes).hasValue(1);
  }

  private static String signatureOf(Collection<String> names) {
    return String.join(";", names).toLowerCase(Locale.ROOT);
  }

  private static void assertVerifies(ReceivedCall call) {
    assertThat(call.headers()).containsKeys(call.headers().get("authorization").split(";"));
  }
}
