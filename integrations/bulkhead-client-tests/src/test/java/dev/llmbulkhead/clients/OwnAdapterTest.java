package dev.llmbulkhead.clients;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.openai.core.ClientOptions;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.ReservedHeaders;
import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import dev.llmbulkhead.http.adapter.RequestHead;
import dev.llmbulkhead.http.adapter.StreamTransport;
import dev.llmbulkhead.http.sdk.SdkRelease;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The manual's adapter, for a client that is made up here. */
class OwnAdapterTest extends Scenario {
  OwnAdapterTest() {
    super(Clients.JDK);
  }

  record Reply(int status, Map<String, List<String>> headers, InputStream body) {
    void close() {
      try {
        body.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  interface MyClient {
    Reply post(RequestHead head, byte[] body) throws Exception;
  }

  static final class MyTransport extends StreamTransport<Reply, Exception> {
    private final MyClient client;
    private final RequestHead head;
    private final byte[] body;

    MyTransport(MyClient client, RequestHead head, byte[] body) {
      this.client = client;
      this.head = head;
      this.body = body;
    }

    @Override
    public RequestHead head() {
      return head;
    }

    @Override
    public void readBody(Payload into) {
      into.expect(body.length);
      into.write(body, 0, body.length);
    }

    @Override
    public Reply pass() throws Exception {
      var headers = new HashMap<>(head.headers());
      headers.keySet().removeIf(ReservedHeaders::isReserved);
      return client.post(new RequestHead(head.method(), head.uri(), headers), body);
    }

    @Override
    protected int status(Reply reply) {
      return reply.status();
    }

    @Override
    protected Map<String, List<String>> headers(Reply reply) {
      return reply.headers();
    }

    @Override
    protected InputStream body(Reply reply) {
      return reply.body();
    }

    @Override
    protected void close(Reply reply) {
      reply.close();
    }

    @Override
    protected Reply withBody(Reply reply, InputStream body) {
      return new Reply(reply.status(), reply.headers(), body);
    }
  }

  @Test
  void anAdapterOfOnesOwnAdmitsAndSettles() throws Exception {
    use(slots(1));
    try (HttpClient jdk = HttpClient.newHttpClient()) {
      MyClient bare =
          (head, body) -> {
            var post = HttpRequest.newBuilder(head.uri()).POST(BodyPublishers.ofByteArray(body));
            var reply = jdk.send(post.build(), BodyHandlers.ofInputStream());
            return new Reply(reply.statusCode(), reply.headers().map(), reply.body());
          };

      var admitter = new RequestAdmitter(HttpBulkhead.of(bulkhead));
      MyClient client = (head, body) -> admitter.send(new MyTransport(bare, head, body));

      var chat = new RequestHead("POST", provider.uri().resolve("/v1/chat/completions"), Map.of());
      byte[] json = ChatJson.request(Ask.plain()).getBytes(UTF_8);
      Reply reply = Caller.ofTenant("acme").call(() -> client.post(chat, json));
      assertThat(reply.body()).asString(UTF_8).contains(TEXT);
    }
    assertThat(releases(1).getFirst().usage().orElseThrow().output()).isEqualTo(OUTPUT_TOKENS);
    assertThat(tenants()).containsExactly("acme");
  }

  @Test
  void anSdkThatIsTooOldIsToldTheOldestThatWorks() {
    use(slots(1));
    new SdkRelease("openai-java", "4.9.0", ClientOptions.class).require();

    assertThatIllegalStateException()
        .isThrownBy(new SdkRelease("openai-java", "99.0.0", ClientOptions.class)::require)
        .withMessageContaining("The oldest version that works is 99.0.0");
  }
}
