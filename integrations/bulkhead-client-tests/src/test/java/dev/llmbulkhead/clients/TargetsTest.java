package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.anthropic.backends.Backend;
import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.errors.InternalServerException;
import com.openai.models.responses.ResponseCreateParams;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.anthropic.BulkheadAnthropic;
import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.RequestHead;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.ReceivedCall;
import dev.llmbulkhead.simulator.Reply;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** What is the same for every client over several deployments. */
class TargetsTest extends DeploymentsScenario {
  private static final String CHAT = "/v1/chat/completions";

  TargetsTest() {
    super(Clients.JDK);
  }

  @Test
  void aRequestIsGivenItsTargetsAddress() {
    route(preferring("home"));
    String azure = "https://a.example/openai/deployments/x/chat/completions?api-version=1&key=k";
    String vertex =
        "https://a.example/v1/projects/p/locations/l/publishers/google/models/m:embedContent";
    DeploymentTarget east = DeploymentTarget.azure("https://e.example/", "chat");

    assertThat(sentTo(DeploymentTarget.openAi("https://o.example/v1/"), azure))
        .isEqualTo("https://o.example/v1/chat/completions");
    assertThat(sentTo(east, azure)).isEqualTo("https://e.example/openai/v1/chat/completions");
    assertThat(sentTo(east.withApiVersion("2"), "https://o.example/v1/embeddings"))
        .isEqualTo("https://e.example/openai/deployments/chat/embeddings?api-version=2");
    assertThat(sentTo(east.withApiVersion("2"), "https://o.example/v1/responses"))
        .isEqualTo("https://e.example/openai/responses?api-version=2");
    assertThat(sentTo(DeploymentTarget.own().withModel("y"), azure))
        .isEqualTo(azure.replace("/x/", "/y/"));
    assertThat(sentTo(DeploymentTarget.own().withKey("other"), azure))
        .isEqualTo(azure.replace("&key=k", ""));
    assertThat(
            sentTo(
                DeploymentTarget.google("https://g.example").withModel("n"),
                vertex + "?alt=sse&key=k"))
        .isEqualTo("https://g.example/v1beta/models/n:embedContent?alt=sse");
    assertThat(
            sentTo(
                DeploymentTarget.anthropic("https://c.example/v1"), "https://a.example/p/messages"))
        .isEqualTo("https://c.example/v1/messages");
    assertThat(sentTo(DeploymentTarget.ollama("http://b.example"), "http://a.example/api/chat"))
        .isEqualTo("http://b.example/api/chat");
  }

  @Test
  void azureAndOpenAiStandInForEachOther() throws Exception {
    String eastUrl = west.uri().toString();
    String spareUrl = west.openAiBaseUrl();
    String eastKey = "a";
    var vault = new AtomicReference<>("o");
    route(preferring("claude", "east", "spare"));
    HttpBulkhead routes =
        HttpBulkhead.of(bulkhead)
            .withTargets(
                Map.of(
                    "east",
                        DeploymentTarget.azure(eastUrl, "chat")
                            .withApiVersion("2024-10-21")
                            .withKey(eastKey),
                    "spare", DeploymentTarget.openAi(spareUrl).withKey(vault::get)));
    targets.putAll(routes.targets(bulkhead));
    targets.put("claude", DeploymentTarget.anthropic(eastUrl).withKey("c"));
    west.enqueue(Reply.status(404).body("{\"error\":{\"code\":\"DeploymentNotFound\"}}"));

    assertThat(
            post("/openai/deployments/gpt-4o/chat/completions?api-version=1", "{\"messages\":[]}"))
        .isEqualTo(200);

    ReceivedCall azure = west.awaitCall(1);
    assertThat(azure.target())
        .hasToString("/openai/deployments/chat/chat/completions?api-version=2024-10-21");
    assertThat(azure.headers()).containsEntry("api-key", "a").doesNotContainKey("authorization");
    ReceivedCall openAi = west.awaitCall(2);
    assertThat(openAi.target()).hasToString(CHAT);
    assertThat(openAi.headers())
        .containsEntry("authorization", "Bearer o")
        .doesNotContainKey("api-key");
    assertThat(openAi.body()).isEqualTo("{\"messages\":[],\"model\":\"gpt-4o\"}");
  }

  @Test
  void onlyTheBodysOwnModelIsReplacedWhereverItIsCut() throws Exception {
    route(preferring("west"));
    var json = JsonMapper.shared();
    for (String body :
        List.of(
            "{}",
            " { \"model\" : \"a\\\"}\" , \"x\": {\"model\": 1} } ",
            "{\"a\":\"model\",\"m\":[{\"model\":\"\\\\\"},\"\\\"model\\\":é\"],\"model\":null}",
            "{\"mode\":1,\"models\":2,\"model\":{\"model\":[1,2]},\"x\":3}",
            "{\"m\\u006fdel\":\"a\"}")) {
      byte[] bytes = body.getBytes(StandardCharsets.UTF_8);
      var byteByByte = IntStream.range(0, bytes.length).mapToObj(i -> new byte[] {bytes[i]});
      post(CHAT, BodyPublishers.ofByteArrays(byteByByte.toList()));

      assertThat(json.readTree(west.calls().getLast().body()))
          .isEqualTo(((ObjectNode) json.readTree(body)).put("model", "wests-model"));
    }
  }

  @Test
  void aBodyThatCannotBeGivenItsModelGoesOnlyWhereItNeedsNone() throws Exception {
    route(preferring("west", "home"));
    assertThat(post(CHAT, "no JSON")).isEqualTo(400);
    assertThat(provider.calls()).hasSize(1);

    targets.remove("home");
    assertThatIllegalArgumentException().isThrownBy(() -> post(CHAT, "no JSON"));
    assertThat(west.calls()).isEmpty();
  }

  @Test
  void aMisspeltNameOrAMissingUrlFailsTheSetUp() {
    route(preferring("east", "west"));
    DeploymentTarget own = DeploymentTarget.own();

    assertThatIllegalArgumentException()
        .isThrownBy(() -> HttpBulkhead.of(bulkhead).withTargets(Map.of("eats", own, "west", own)))
        .withMessageContainingAll("[eats, west]", "[east, west]");
    assertThat(HttpBulkhead.of(bulkhead).withTargets(Map.of("west", own)).hasTargets()).isTrue();
    assertThatThrownBy(() -> DeploymentTarget.azure(null, "chat")).hasMessageContaining("URL");
  }

  @Test
  void aCallIsTriedFourTimesAtMostAndARequestThatIsWrongOnce() throws Exception {
    String[] names = {"a", "b", "c", "d", "e"};
    List.of(names).forEach(name -> targets.put(name, at(west.uri()).withKey(name)));
    route(preferring(names));
    west.enqueue(Reply.status(400));
    west.replyWith(call -> Reply.status(499 + (int) call.id()));

    assertThat(post(CHAT, "{}")).isEqualTo(400);
    assertThat(post(CHAT, "{}")).isEqualTo(504);
    assertThat(west.calls()).hasSize(5);
  }

  @Test
  void aDeploymentThatKeepsFailingIsLeftOutButACallersWrongModelTakesNoneOut() throws Exception {
    route(preferring("home", "west"));
    provider.replyWith(_ -> Reply.status(404));
    askMany(30);
    assertThat(provider.calls()).hasSize(30);

    provider.replyWith(_ -> Reply.status(401));
    askMany(30);
    assertThat(provider.calls().size() - 30).isBetween(1, 15);
  }

  @Test
  void aKeyThatCannotBeFetchedIsAFailedAttempt() throws Exception {
    targets.put("broken", at(west.uri()).withKey(() -> "secret\u0000"));
    route(preferring("broken", "home"));
    assertThat(ask(Ask.plain()).get()).isEqualTo(TEXT);

    route(preferring("broken"));
    assertThat(ask(Ask.plain()).failure())
        .hasStackTraceContaining("printable ASCII")
        .rootCause()
        .hasMessageNotContaining("secret");
    assertThat(west.calls()).isEmpty();
  }

  @Test
  void eachAttemptIsChargedWhereItWent() throws Exception {
    var once = Deployment.of(Quota.settled().requestsPerDay(1));
    route(
        slots(1)
            .deployment("home", Deployment.of())
            .deployment("west", once.withTier(1, Duration.ZERO)));
    provider.replyWith(_ -> Reply.status(500));

    assertThat(post(CHAT, "{}")).isEqualTo(200);
    assertThat(post(CHAT, "{}")).isEqualTo(500);
    assertThat(west.calls()).hasSize(1);
  }

  @Test
  void aCallInsideRunFailsOverWithinItsSlot() throws Exception {
    route(preferring("home", "west"));
    provider.enqueue(Reply.status(500));

    assertThat(bulkhead.<String, Exception>run(OUTER, _ -> ask(Ask.plain()).get())).isEqualTo(TEXT);
    assertThat(west.calls()).hasSize(1);
  }

  @Test
  void observeModeSendsNothingWhereItMayNotGo() throws Exception {
    var draining = Deployment.of().withTier(1, Duration.ZERO).withDraining(true);
    route(preferring("home").deployment("west", draining));
    client = open(routes().withDefaults(CallOptions.defaults().withMode(Mode.OBSERVE)), "key", 0);
    provider.enqueue(Reply.status(500));

    assertThat(ask(Ask.plain()).failure()).hasMessageContaining("500");
    assertThat(provider.calls()).hasSize(1);
    assertThat(west.calls()).isEmpty();
  }

  @Test
  void aWaiterGoesToADeploymentThatIsAddedMeanwhile() throws Exception {
    DeploymentTarget later = targets.remove("west");
    route(slots(1).fairQueue(1).deployment("home", Deployment.of().withMaxConcurrent(0)));
    Answer waiter = start(Ask.plain());
    awaitPending(1);

    targets.put("west", later);
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withDeployment("west", Deployment.of()));

    assertThat(waiter.get()).isEqualTo(TEXT);
    assertThat(west.calls()).hasSize(1);
  }

  @Test
  void aResponseIsContinuedWhereItWasMadeAndLookedForIfThatIsNotKnown() {
    Reply missing =
        Reply.status(400)
            .body("{\"error\":{\"code\":\"previous_response_not_found\",\"message\":\"\"}}");
    route(preferring("home", "west"));
    OpenAIClient bare =
        OpenAIOkHttpClient.builder()
            .baseUrl(provider.openAiBaseUrl())
            .apiKey("k")
            .maxRetries(0)
            .build();
    OpenAIClient openAi = BulkheadOpenAi.protect(bare, routes());
    var first = ResponseCreateParams.builder().model("m").input("hi").build();
    var next = first.toBuilder().previousResponseId("resp_1").build();
    west.replyWith(
        call ->
            Reply.status(200)
                .body(
                    "{\"id\":\"resp_"
                        + call.id()
                        + "\",\"object\":\"response\",\"status\":\"completed\",\"output\":[]}"));

    provider.enqueue(Reply.status(500));
    openAi.responses().create(first);
    openAi.responses().create(next);
    west.enqueue(Reply.status(500));
    assertThatThrownBy(() -> openAi.responses().create(next))
        .isInstanceOf(InternalServerException.class);
    assertThat(provider.calls()).hasSize(1);

    // As after a restart. The client's own address comes first, since uploads go there.
    route(preferring("west", "home"));
    provider.enqueue(missing);
    assertThat(openAi.responses().create(next).id()).isEqualTo("resp_4");
    assertThat(provider.calls()).hasSize(2);

    // The state may be on the deployment that failed, so that failure is the one to tell.
    route(preferring("home", "west"));
    provider.enqueue(Reply.status(500));
    west.enqueue(missing);
    assertThatThrownBy(() -> openAi.responses().create(next))
        .isInstanceOf(InternalServerException.class);
    openAi.close();
  }

  @Test
  void aClientWithoutTargetsIsChargedWhereItGoesOrFailsUnsent() throws Exception {
    var once = Deployment.of(Quota.settled().requestsPerDay(1));
    use(slots(1).deployment("west", Deployment.of()).deployment("home", once));
    assertThat(ask(Ask.plain()).failure()).hasMessageContaining("withTargets");
    assertThat(provider.calls()).isEmpty();

    var home = CallOptions.defaults().withDeployments(Set.of("home"));
    client = open(HttpBulkhead.of(bulkhead).withDefaults(home), "key", 0);
    assertThat(ask(Ask.plain()).get()).isEqualTo(TEXT);
    assertThat(refusal(ask(Ask.plain()))).isEqualTo(RejectReason.RATE_LIMIT);

    use(slots(1).deployment("home", once));
    assertThat(ask(Ask.plain()).get()).isEqualTo(TEXT);
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withDeployment("west", Deployment.of()));
    assertThat(refusal(ask(Ask.plain()))).isEqualTo(RejectReason.RATE_LIMIT);
  }

  @Test
  void whatIsAddedBeneathTheAdapterStaysBehindToo() throws Exception {
    targets.put("west", at(west.uri()));
    targets.put("claude", DeploymentTarget.anthropic(west.uri().toString()));
    route(preferring("west", "claude"));
    var builder = new OkHttpClient.Builder();
    builder
        .addInterceptor(BulkheadOkHttp.interceptor(routes(), builder))
        .addInterceptor(
            chain ->
                chain.proceed(chain.request().newBuilder().header("x-key", CLIENTS_KEY).build()));
    var request =
        new Request.Builder()
            .url(provider.uri() + CHAT)
            .post(RequestBody.create("{}", MediaType.get("application/json")));

    builder.build().newCall(request.build()).execute().close();
    // Anthropic's transport adds its key to any request that has none.
    client = open(Clients.ANTHROPIC, routes(), CLIENTS_KEY, 0);
    ask(Ask.plain()).get();

    assertThat(west.calls())
        .hasSize(2)
        .noneMatch(call -> call.headers().toString().contains(CLIENTS_KEY));
  }

  @ParameterizedTest
  @EnumSource(names = {"BEDROCK", "BEDROCK_ASYNC"})
  void bedrockIsSignedAnewForAnotherRegion(Clients aws) throws Exception {
    client = open(aws, routes(), CLIENTS_KEY, 0);
    targets.put(
        "west",
        DeploymentTarget.bedrock("eu-west-3", west.uri().toString()).withModel("eu.model:0"));
    route(preferring("home", "west"));
    provider.enqueue(Reply.status(500));

    assertThat(ask(Ask.plain()).get()).isEqualTo(TEXT);

    assertThat(provider.awaitCall(1).headers().get("authorization")).contains("/us-east-1/");
    assertThat(west.awaitCall(1).headers().get("authorization")).contains("/eu-west-3/");
    assertThat(west.awaitCall(1).target().getRawPath()).isEqualTo("/model/eu.model%3A0/converse");
  }

  @Test
  void aSetUpThatCouldLeakACredentialFailsAtOnce() {
    route(preferring("home"));
    try (var redirecting =
        HttpClient.newBuilder().followRedirects(HttpClient.Redirect.NORMAL).build()) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> BulkheadHttpClient.protect(redirecting, routes()))
          .withMessageContaining("redirects");
    }
    assertThatIllegalArgumentException().isThrownBy(() -> BulkheadOkHttp.interceptor(routes()));
    var signing =
        AnthropicOkHttpClient.builder()
            .backend(
                new Backend() {
                  @Override
                  public String baseUrl() {
                    return provider.uri().toString();
                  }

                  @Override
                  public void close() {}
                })
            .build();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> BulkheadAnthropic.protect(signing, routes()));
    signing.close();
    for (String url :
        List.of("https://u:secret@a.example", "https://a.example?key=secret", "secret x")) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> DeploymentTarget.openAi(url))
          .withMessageNotContaining("secret");
    }
  }

  private void askMany(int calls) throws Exception {
    for (int i = 0; i < calls; i++) {
      assertThat(ask(Ask.plain()).get()).isEqualTo(TEXT);
    }
  }

  private int post(String path, String body) throws Exception {
    return post(path, BodyPublishers.ofString(body));
  }

  private int post(String path, HttpRequest.BodyPublisher body) throws Exception {
    var request =
        HttpRequest.newBuilder(URI.create(provider.uri() + path)).header("api-key", CLIENTS_KEY);
    try (HttpClient http = BulkheadHttpClient.protect(HttpClient.newHttpClient(), routes())) {
      return http.send(request.POST(body).build(), BodyHandlers.discarding()).statusCode();
    }
  }

  private static String sentTo(DeploymentTarget target, String uri) {
    return target.resolve(new RequestHead("POST", URI.create(uri), Map.of())).uri().toString();
  }
}
