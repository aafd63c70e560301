package dev.llmbulkhead.wire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** The manual's gateway, on a real bulkhead. */
class GatewayTest {
  private static final URI CHAT = URI.create("/v1/chat/completions");
  private static final byte[] BODY =
      Replies.json(
          "{'model':'gpt-4o','max_tokens':50,'messages':[{'role':'user','content':'Hi'}]}");

  record Upstream(int status, Map<String, List<String>> headers, InputStream body) {}

  private final LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 1).tokenBudget(1000).build();
  private final List<Rejection> refusals = new ArrayList<>();
  private final ByteArrayOutputStream received = new ByteArrayOutputStream();
  private Upstream next;

  @Test
  void aStreamIsRelayedUnchangedAndSettled() throws IOException {
    byte[] stream =
        Replies.json(Replies.sse("{'usage':{'prompt_tokens':8,'completion_tokens':3}}", "[DONE]"));
    next = new Upstream(200, Map.of(), new ByteArrayInputStream(stream));

    handle("POST", CHAT, BODY, received);

    assertThat(received.toByteArray()).isEqualTo(stream);
    assertThat(bulkhead.stats().inFlightTokens()).isZero();
    assertThat(bulkhead.stats().counters().consumedTokens()).isEqualTo(11);
  }

  @Test
  void a429PausesTheNextCall() throws IOException {
    next = new Upstream(429, Map.of("Retry-After", List.of("50")), InputStream.nullInputStream());

    handle("POST", CHAT, BODY, received);
    handle("POST", CHAT, BODY, received);

    assertThat(refusals).extracting(Rejection::reason).containsExactly(RejectReason.RATE_LIMIT);
  }

  private void handle(String method, URI uri, byte[] body, OutputStream client) throws IOException {
    Optional<Endpoint> endpoint = Endpoint.of(method, uri);
    if (endpoint.isEmpty()) {
      send(uri, body).body().transferTo(client); // runs no model
      return;
    }
    WireRequest call = endpoint.get().readOrEstimate(body);
    switch (bulkhead.acquire(call.request())) {
      case Rejection no -> refuse(no);
      case Permit permit -> {
        try (permit) {
          relay(call, send(uri, body), permit, client);
        }
      }
    }
  }

  void relay(WireRequest call, Upstream upstream, Permit permit, OutputStream client)
      throws IOException {
    ReplyReader reply = call.readReply(upstream.status(), upstream.headers());
    try (reply;
        InputStream in = upstream.body()) {
      reply.takeFeedback().forEach(permit::feedback);
      byte[] chunk = new byte[8192];
      for (int length; (length = in.read(chunk)) >= 0; ) {
        reply.accept(chunk, 0, length);
        permit.reportUsage(reply.usage());
        client.write(chunk, 0, length);
        client.flush();
      }
      reply.end();
    } finally {
      reply.takeFeedback().forEach(permit::feedback);
      reply.takeServed().ifPresent(permit::feedback);
      permit.release(reply.finalUsage().orElse(null));
    }
  }

  private Upstream send(URI uri, byte[] body) {
    assertThat(uri).isEqualTo(CHAT);
    assertThat(body).isEqualTo(BODY);
    return next;
  }

  private void refuse(Rejection rejection) {
    refusals.add(rejection);
  }
}
