package dev.llmbulkhead.wire;

import static dev.llmbulkhead.wire.Replies.sse;
import static dev.llmbulkhead.wire.WireFormat.ANTHROPIC_MESSAGES;
import static dev.llmbulkhead.wire.WireFormat.GEMINI;
import static dev.llmbulkhead.wire.WireFormat.OPENAI_CHAT;
import static dev.llmbulkhead.wire.WireFormat.OPENAI_RESPONSES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.TokenUsage;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** What a reply says of audio and web searches, which have prices of their own. */
class PricedExtrasTest {
  private static final TokenUsage USED = TokenUsage.of(100, 40);
  private static final String TOKENS = "'input_tokens':100,'output_tokens':40";

  @Test
  void chatStatesItsAudio() {
    String body =
        "{'usage':{'prompt_tokens':100,'completion_tokens':40,"
            + "'prompt_tokens_details':{'audio_tokens':70},"
            + "'completion_tokens_details':{'audio_tokens':30}}}";

    assertThat(usageOf(OPENAI_CHAT, body)).contains(USED.withAudio(70, 0, 30));
  }

  @Test
  void geminisAudioOutlastsLaterEvents() {
    String first =
        "{'usageMetadata':{'promptTokenCount':100,'cachedContentTokenCount':50,"
            + "'promptTokensDetails':[{'modality':'TEXT','tokenCount':30},"
            + "{'modality':'AUDIO','tokenCount':70}],"
            + "'cacheTokensDetails':[{'modality':'AUDIO','tokenCount':45}]}}";
    String last =
        "{'candidates':[{'finishReason':'STOP'}],'usageMetadata':{'candidatesTokenCount':40}}";

    assertThat(usageOf(GEMINI, sse(first, last)))
        .contains(USED.withCache(50, 0).withAudio(70, 45, 0));
  }

  @Test
  void geminiChargesEachQueryFromVersion3() {
    String body =
        "{'modelVersion':'%s','candidates':[{'finishReason':'STOP',"
            + "'groundingMetadata':{'webSearchQueries':['tides','','moon','tides']}}],"
            + "'usageMetadata':{'promptTokenCount':100,'candidatesTokenCount':40}}";

    assertThat(usageOf(GEMINI, body.formatted("gemini-2.5-pro"))).contains(USED.withWebSearches(1));
    assertThat(usageOf(GEMINI, body.formatted("gemini-3.5-flash")))
        .contains(USED.withWebSearches(2));
  }

  @Test
  void anthropicAndXaiCountTheirSearches() {
    String delta =
        "{'type':'message_delta','usage':{"
            + TOKENS
            + ",'server_tool_use':{'web_search_requests':3}}}";
    String xai =
        "{'output':[{'type':'web_search_call'}],'usage':{"
            + TOKENS
            + ",'server_side_tool_usage_details':{'web_search_calls':1,'x_search_calls':2}}}";

    assertThat(usageOf(ANTHROPIC_MESSAGES, sse(delta, "{'type':'message_stop'}")))
        .contains(USED.withWebSearches(3));
    assertThat(usageOf(OPENAI_RESPONSES, xai)).contains(USED.withWebSearches(3));
  }

  @Test
  void eachSearchOfAResponseCountsOnceAndAnOpenedPageNot() {
    String search = "{'type':'web_search_call','action':{'type':'search'}}";
    String page = "{'type':'web_search_call','action':{'type':'open_page'}}";
    String whole =
        "{'output':[%s,%s,%s,{'type':'message'}],'usage':{%s}}"
            .formatted(search, page, search, TOKENS);
    String item = "{'type':'response.output_item.%s','item':%s}";
    String stream =
        sse(
            item.formatted("added", search),
            item.formatted("done", search),
            item.formatted("done", page),
            item.formatted("done", search),
            "{'type':'response.completed','response':" + whole + "}");

    assertThat(usageOf(OPENAI_RESPONSES, whole)).contains(USED.withWebSearches(2));
    assertThat(usageOf(OPENAI_RESPONSES, stream)).contains(USED.withWebSearches(2));
  }

  private static Optional<TokenUsage> usageOf(WireFormat format, String body) {
    return Replies.play(Replies.reader(format), Replies.json(body), () -> 7).finalUsage();
  }
}
