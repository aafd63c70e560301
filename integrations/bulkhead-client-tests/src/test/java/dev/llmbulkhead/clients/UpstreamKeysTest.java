package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Which requests count against one provider quota. Each goes through a client of its own, as in
 * another replica, and is refused before anything is looked up or sent.
 */
class UpstreamKeysTest {
  private static final String OPENAI = "https://api.openai.com/v1/chat/completions";
  private static final String AZURE =
      "https://a.openai.azure.com/openai/deployments/east/chat/completions";
  private static final String AZURE_V1 = "https://a.openai.azure.com/openai/v1/chat/completions";
  private static final String GATEWAY = AZURE.replace("a.openai.azure.com", "gateway.example");
  private static final String VERTEX =
      "https://aiplatform.googleapis.com/v1/projects/p1/locations/l1/publishers/google/models/m:generateContent";
  private static final String BEDROCK =
      "https://bedrock-runtime.us-east-1.amazonaws.com/model/m/converse";
  private static final String AUTH = "Authorization";

  record Sent(String url, String header, String value, String model) {
    Sent(String url, String header, String value) {
      this(url, header, value, "gpt-4o");
    }
  }

  static Stream<Arguments> oneQuota() {
    return Stream.of(
        argumentSet("one key", bearer(OPENAI, "sk-1"), bearer(OPENAI, "sk-1")),
        argumentSet(
            "a refreshed JWT",
            bearer(OPENAI, Tokens.freshFor("app")),
            bearer(OPENAI, Tokens.freshFor("app"))),
        argumentSet("Google's access tokens", bearer(OPENAI, "ya29.a"), bearer(OPENAI, "ya29.b")),
        argumentSet("Azure's key and token", new Sent(AZURE, "api-key", "1"), bearer(AZURE, "t")),
        argumentSet(
            "Azure's two keys",
            new Sent(AZURE_V1, "api-key", "1"),
            new Sent(AZURE_V1, "api-key", "2")),
        argumentSet("a deployment behind a gateway", bearer(GATEWAY, "a"), bearer(GATEWAY, "b")),
        argumentSet(
            "Vertex, streamed or not",
            bearer(VERTEX, "a"),
            bearer(VERTEX.replace(":generate", ":streamGenerate"), "b")),
        argumentSet("two AWS signatures", signed("AKIA1", "aa"), signed("AKIA1", "bb")),
        argumentSet("temporary AWS keys", signed("ASIA1", "aa"), signed("ASIA2", "bb")));
  }

  static Stream<Arguments> twoQuotas() {
    return Stream.of(
        argumentSet("keys", bearer(OPENAI, "sk-1"), bearer(OPENAI, "sk-2")),
        argumentSet(
            "models", bearer(OPENAI, "sk-1"), new Sent(OPENAI, AUTH, "Bearer sk-1", "gpt-4o-mini")),
        argumentSet(
            "hosts", bearer(OPENAI, "k"), bearer(OPENAI.replace("openai.com", "example"), "k")),
        argumentSet(
            "subjects", bearer(OPENAI, Tokens.freshFor("a")), bearer(OPENAI, Tokens.freshFor("b"))),
        argumentSet(
            "JWTs that name no holder",
            bearer(OPENAI, Tokens.jwt("{\"iss\":\"x\",\"key\":1}")),
            bearer(OPENAI, Tokens.jwt("{\"iss\":\"x\",\"key\":2}"))),
        argumentSet("broken JWTs", bearer(OPENAI, "eyJ.a.b"), bearer(OPENAI, "eyJ.b.b")),
        argumentSet("deployments", bearer(AZURE, "t"), bearer(AZURE.replace("east", "west"), "t")),
        argumentSet(
            "a gateway's own keys",
            new Sent(GATEWAY, "api-key", "1"),
            new Sent(GATEWAY, "api-key", "2")),
        argumentSet("projects", bearer(VERTEX, "t"), bearer(VERTEX.replace("p1", "p2"), "t")),
        argumentSet("locations", bearer(VERTEX, "t"), bearer(VERTEX.replace("l1", "l2"), "t")),
        argumentSet(
            "keys in the query", bearer(OPENAI + "?key=1", ""), bearer(OPENAI + "?key=2", "")),
        argumentSet("lasting AWS keys", signed("AKIA1", "aa"), signed("AKIA2", "aa")));
  }

  @ParameterizedTest
  @MethodSource
  void oneQuota(Sent first, Sent second) throws IOException {
    assertThat(upstreamOf(first)).isEqualTo(upstreamOf(second)).matches("\\p{XDigit}{64}");
  }

  @ParameterizedTest
  @MethodSource
  void twoQuotas(Sent first, Sent second) throws IOException {
    assertThat(upstreamOf(first)).isNotEqualTo(upstreamOf(second));
  }

  private static Sent bearer(String url, String token) {
    return new Sent(url, AUTH, "Bearer " + token);
  }

  private static Sent signed(String keyId, String signature) {
    return new Sent(
        BEDROCK,
        AUTH,
        "AWS4-HMAC-SHA256 Credential=%s/20270101/us-east-1/bedrock/aws4_request, Signature=%s"
            .formatted(keyId, signature));
  }

  private static String upstreamOf(Sent sent) throws IOException {
    List<String> upstreams = new ArrayList<>();
    Interceptor noNetwork =
        _ -> {
          throw new AssertionError("A bulkhead of no slots let a request through");
        };
    OkHttpClient client =
        new OkHttpClient.Builder()
            .addInterceptor(BulkheadOkHttp.interceptor(fullAndNoting(upstreams)))
            .addInterceptor(noNetwork)
            .build();
    Request request =
        new Request.Builder()
            .url(sent.url)
            .header(sent.header, sent.value)
            .post(RequestBody.create("{\"model\":\"" + sent.model + "\"}", null))
            .build();
    try (Response _ = client.newCall(request).execute()) {
      return upstreams.getLast();
    }
  }

  private static LlmBulkhead fullAndNoting(List<String> upstreams) {
    LlmBulkhead full = LlmBulkhead.builder("gpt-4o", 0).build();
    return (LlmBulkhead)
        Proxy.newProxyInstance(
            LlmBulkhead.class.getClassLoader(),
            new Class<?>[] {LlmBulkhead.class},
            (_, method, arguments) -> {
              if (method.getName().startsWith("acquire")) {
                upstreams.add(((CallOptions) arguments[1]).upstream().orElseThrow());
              }
              return method.invoke(full, arguments);
            });
  }
}
