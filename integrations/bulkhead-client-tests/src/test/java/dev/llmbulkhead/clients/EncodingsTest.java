package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.RequestHead;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A call asks only for encodings in which its usage can be read. */
class EncodingsTest extends Scenario {
  private static final String NAME = "accept-encoding";
  private static final URI CHAT = URI.create("http://localhost/v1/chat/completions");

  EncodingsTest() {
    super(Clients.JDK);
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.MATCH_NONE, names = "BEDROCK.*|.*_ASYNC")
  void aModelsCallIsKeptFromBrotli(Clients each) throws Exception {
    use(slots(1));
    client = open(each, HttpBulkhead.of(bulkhead), "key", 0);

    assertThat(ask(Ask.plain().with(Map.of(NAME, "br, gzip, zstd"))).get()).isEqualTo(TEXT);

    assertThat(provider.awaitCall(1).headers()).containsEntry(NAME, "gzip");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          gzip, deflate, BR    | gzip, deflate
          br;q=1, gzip; q=0.5  | gzip;q=0.5
          zstd                 | identity
          *                    | identity
          br, gzip;q=0         | identity
          gzip, br;q=0         |
          gzip,                |
          br, identity;q=0     |
          br, *;q=0.0          |
          """)
  void whatTheCallerAcceptsIsNarrowedAndNeverWidened(String asked, String sent) {
    use(slots(1));
    Map<String, List<String>> headers = Map.of(NAME, List.of(asked));
    var target =
        new Destination(CHAT, true, Map.of(), Set.of(), Optional.empty(), Optional.empty());

    assertThat(new RequestHead("POST", CHAT, headers).readableEncodings().orElse(null))
        .isEqualTo(sent);
    assertThat(target.headers(headers).get(NAME)).containsExactly(sent == null ? asked : sent);
  }

  @Test
  void aSignedHeaderAndOtherRequestsStayAsTheyAre() throws Exception {
    use(slots(1));
    String signature = "AWS4-HMAC-SHA256 Credential=a, SignedHeaders=accept-encoding;host";

    client.listModels(Ask.plain().with(Map.of(NAME, "br")));
    ask(Ask.plain().with(Map.of(NAME, "br", "authorization", signature))).get();

    assertThat(provider.calls()).map(it -> it.headers().get(NAME)).containsExactly("br", "br");
  }
}
