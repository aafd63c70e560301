package dev.llmbulkhead.clients;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import org.junit.jupiter.api.Test;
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

  // Made-up ids. The last four bits of the ninth letter after ASIA are no part of the account.
  private static final String ROLE = "ASIA" + "QAAAAAAAQ" + "AAAAAAA";
  private static final String SAME_ACCOUNT = "ASIA" + "QAAAAAAA7" + "BCDEFGH";
  private static final String OTHER_ACCOUNT = "ASIA" + "QAAAAAAAA" + "AAAAAAA";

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
        argumentSet(
            "temporary keys of one AWS account", signed(ROLE, "aa"), signed(SAME_ACCOUNT, "bb")),
        argumentSet(
            "a key of Bedrock and its account's signature",
            bedrockKey(ROLE),
            signed(SAME_ACCOUNT, "a")),
        argumentSet(
            "temporary AWS keys that name no account",
            signed("ASIA1", "aa"),
            signed("ASIA2", "bb")));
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
        argumentSet(
            "temporary keys of two AWS accounts", signed(ROLE, "a"), signed(OTHER_ACCOUNT, "a")),
        argumentSet("Bedrock's keys of two accounts", bedrockKey(ROLE), bedrockKey(OTHER_ACCOUNT)),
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

  @Test
  void opaqueTokensThatReplaceEachOtherBecomeOneQuota() throws IOException {
    List<String> upstreams = upstreamsOfOneClient("a", "a", "b", "a", "c", "d", "e", "f");

    assertThat(upstreams.subList(5, 8)).containsOnly(upstreams.getLast());
  }

  @Test
  void opaqueKeysOfAPoolAndLastingKeysStayApart() throws IOException {
    assertThat(upstreamsOfOneClient("a", "b", "c", "a", "d", "e", "f").subList(1, 7))
        .doesNotHaveDuplicates();
    assertThat(upstreamsOfOneClient("sk-1", "sk-2", "sk-3", "sk-4", "sk-5"))
        .doesNotHaveDuplicates();
  }

  private static List<String> upstreamsOfOneClient(String... tokens) throws IOException {
    return upstreamsOf(Stream.of(tokens).map(token -> bearer(OPENAI, token)).toList());
  }

  private static Sent bedrockKey(String keyId) {
    String url =
        "bedrock.amazonaws.com/?Action=CallWithBearerToken&X-Amz-Credential=" + keyId + "%2F";
    return bearer(
        BEDROCK, "bedrock-api-key-" + Base64.getEncoder().encodeToString(url.getBytes(UTF_8)));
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
    return upstreamsOf(List.of(sent)).getLast();
  }

  private static List<String> upstreamsOf(List<Sent> requests) throws IOException {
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
    for (Sent sent : requests) {
      Request request =
          new Request.Builder()
              .url(sent.url)
              .header(sent.header, sent.value)
              .post(RequestBody.create("{\"model\":\"" + sent.model + "\"}", null))
              .build();
      client.newCall(request).execute().close();
    }
    return upstreams;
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
