package dev.llmbulkhead.spring.ai;

import dev.llmbulkhead.http.Caller;
import java.util.ArrayList;
import java.util.List;
import org.springframework.ai.chat.client.ChatClientRequest;
import org.springframework.ai.chat.client.ChatClientResponse;
import org.springframework.ai.chat.client.advisor.DefaultAroundAdvisorChain;
import org.springframework.ai.chat.client.advisor.api.Advisor;
import org.springframework.ai.chat.client.advisor.api.StreamAdvisor;
import org.springframework.ai.chat.client.advisor.api.StreamAdvisorChain;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Flux;
import reactor.util.context.Context;

/**
 * Subscribes to the model as one stream's caller. It stands just before the model, since advisors
 * and tool loops change threads on the way there.
 */
public final class RoundAdvisor implements StreamAdvisor {
  /** Spring AI 1.1 cannot add to a chain, so there the rest of it is put together anew. */
  private static final boolean CHAINS_MUTATE =
      ClassUtils.hasMethod(DefaultAroundAdvisorChain.class, "mutate");

  private final Caller caller;

  private RoundAdvisor(Caller caller) {
    this.caller = caller;
  }

  /** Returns the advisors after {@code running}, with one that subscribes as {@code caller}. */
  public static StreamAdvisorChain addTo(
      StreamAdvisorChain chain, StreamAdvisor running, Caller caller) {
    List<StreamAdvisor> all = chain.getStreamAdvisors();
    if (!(chain instanceof DefaultAroundAdvisorChain own) || !all.contains(running)) {
      return chain;
    }
    var round = new RoundAdvisor(caller);
    if (CHAINS_MUTATE) {
      return own.mutate().push(round).build().copy(running);
    }
    var rest = new ArrayList<Advisor>(all.subList(all.indexOf(running) + 1, all.size()));
    rest.add(round);
    return DefaultAroundAdvisorChain.builder(own.getObservationRegistry()).pushAll(rest).build();
  }

  @Override
  public String getName() {
    return "llm-bulkhead-round";
  }

  @Override
  public int getOrder() {
    return LOWEST_PRECEDENCE - 1;
  }

  @Override
  public Flux<ChatClientResponse> adviseStream(
      ChatClientRequest request, StreamAdvisorChain chain) {
    Flux<ChatClientResponse> round =
        chain.nextStream(request).contextWrite(Context.of(RoundAdvisor.class, caller));
    return Flux.from(subscriber -> caller.run(() -> round.subscribe(subscriber)));
  }
}
