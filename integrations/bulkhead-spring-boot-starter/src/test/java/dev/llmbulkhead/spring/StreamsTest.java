package dev.llmbulkhead.spring;

import static dev.llmbulkhead.spring.BulkheadAdvisor.caller;
import static dev.llmbulkhead.spring.Running.await;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.llmbulkhead.Permit;
import dev.llmbulkhead.http.CallHandle;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.simulator.ReceivedCall;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.spring.Shop.Vendor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.chat.prompt.Prompt;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;
import reactor.util.context.Context;

@ParameterizedClass
@EnumSource(Vendor.class)
class StreamsTest extends InShop {
  private final Vendor vendor;

  StreamsTest(Vendor vendor) {
    this.vendor = vendor;
  }

  private Flux<String> stream() {
    return chats.prompt(vendor, "queued").stream().content();
  }

  @AfterEach
  void restore() {
    SHOP.provider.replyWith(_ -> Reply.normal());
    setSlots(1);
  }

  private void setSlots(int slots) {
    queued.applyLimits(queued.limits().nextRevision().withMaxConcurrent(slots));
  }

  @Test
  void twoHundredStreamsAreAllSeenAndTwoTenantsShareTheTokens() {
    SHOP.provider.replyWith(call -> Reply.normal().outputTokens(isOf("large", call) ? 40 : 5));
    setSlots(0);
    List<CompletableFuture<?>> streams = new ArrayList<>();
    for (String tenant : List.of("large", "small")) {
      for (int i = 0; i < 100; i++) {
        streams.add(
            chats
                .prompt(vendor, "queued")
                .user(tenant)
                .advisors(caller(Caller.ofTenant(tenant)))
                .stream()
                .content()
                .last()
                .toFuture());
      }
      awaitPending(queued, streams.size());
    }
    assertThat(received()).isEmpty();

    setSlots(2);
    streams.forEach(CompletableFuture::join);

    List<ReceivedCall> calls = received();
    ReceivedCall lastSmall =
        calls.reversed().stream().filter(c -> isOf("small", c)).findFirst().get();
    List<ReceivedCall> whileBothWaited = calls.subList(0, calls.indexOf(lastSmall) + 1);
    assertThat(calls).hasSize(200);
    assertThat(tokensOf("large", whileBothWaited))
        .isCloseTo(tokensOf("small", whileBothWaited), withinPercentage(20));
  }

  private static boolean isOf(String tenant, ReceivedCall call) {
    return call.body().contains('"' + tenant + '"');
  }

  private static int tokensOf(String tenant, List<ReceivedCall> calls) {
    return calls.stream()
        .filter(call -> isOf(tenant, call))
        .mapToInt(call -> call.inputTokens() + call.outputTokens())
        .sum();
  }

  @Test
  void aStreamEndsOnTimeWhileReactorsPoolIsFull() {
    var poolIsFree = new CompletableFuture<Boolean>();
    int threads = Schedulers.DEFAULT_BOUNDED_ELASTIC_SIZE;
    var busy = new AtomicInteger();
    var prompt = new Prompt("Hello", optionsOfQueued());
    CompletableFuture<String> text;
    try {
      Runnable occupy =
          () -> {
            busy.incrementAndGet();
            poolIsFree.join();
          };
      await(
          "a full pool",
          () -> {
            Schedulers.boundedElastic().schedule(occupy);
            return busy.get() == threads;
          });

      text =
          chats.model(vendor).stream(prompt)
              .mapNotNull(
                  it -> it.getResult() == null ? null : it.getResult().getOutput().getText())
              .collect(joining())
              .toFuture();

      await("the slot", () -> events(BulkheadEvent.Released.class).size() == 1);
    } finally {
      poolIsFree.complete(true);
    }
    assertThat(text.join()).isEqualTo(ANSWER);
  }

  private ChatOptions optionsOfQueued() {
    return chats.model(vendor).getOptions().mutate().model("queued").build();
  }

  @Test
  void aStreamDisposedWhileQueuedNeverReachesTheProvider() {
    isWithdrawnWhenDisposed(stream());
  }

  @Test
  void norDoesOneThatHasNoAdvisor() {
    ChatClient bare = ChatClient.create(chats.model(vendor));
    isWithdrawnWhenDisposed(
        bare.prompt("Hello").options(ChatOptions.builder().model("queued")).stream().content());
  }

  private void isWithdrawnWhenDisposed(Flux<String> stream) {
    try (Permit _ = takeSlot(queued)) {
      Disposable subscription = stream.subscribe();
      awaitPending(queued, 1);
      subscription.dispose();
      awaitPending(queued, 0);
    }
    stream().blockLast();
    assertThat(received()).as("only the stream that came after").hasSize(1);
  }

  @Test
  void aLaterRoundOfAToolLoopIsWithdrawnToo() {
    var tool = new Stock(() -> setSlots(0));
    Disposable loop = chats.prompt(vendor, "queued").tools(tool).stream().content().subscribe();
    await("the second round", () -> received().size() == 1 && queued.stats().pending() == 1);

    loop.dispose();

    awaitPending(queued, 0);
    assertThat(received()).hasSize(1);
  }

  @Test
  void aStreamHoldsItsSlotUntilItIsDisposedAndThenHangsUp() throws Exception {
    SHOP.provider.enqueue(Reply.normal().outputTokens(100).heldAfterChunks(3));
    List<String> chunks = new CopyOnWriteArrayList<>();
    Disposable subscription = stream().subscribe(chunks::add);
    await("three chunks", () -> chunks.size() == 3);
    assertThat(queued.stats().inFlight()).isEqualTo(1);

    Thread disposer = Thread.startVirtualThread(subscription::dispose);

    assertThat(disposer.join(Duration.ofSeconds(20))).as("it waits for no next chunk").isTrue();
    assertThat(received().getFirst().awaitEnd()).isEqualTo(ReceivedCall.Outcome.DISCONNECTED);
  }

  @Test
  void aStreamDisposedBeforeItsReplyEndsWhenThatComesAtTheLatest() throws Exception {
    SHOP.provider.enqueue(Reply.normal().outputTokens(100).held());
    Disposable subscription = stream().subscribe();
    await("the request", () -> received().size() == 1);

    subscription.dispose();
    received().getFirst().releaseChunks(1);

    assertThat(received().getFirst().awaitEnd()).isEqualTo(ReceivedCall.Outcome.DISCONNECTED);
  }

  @Test
  void nothingLeaksWhateverTheMomentOfDisposal() {
    setSlots(4);
    var random = new Random(8);
    for (int i = 0; i < 150; i++) {
      Disposable subscription = stream().onErrorComplete().subscribe();
      LockSupport.parkNanos(random.nextInt(4_000_000));
      subscription.dispose();
    }
    awaitIdle(queued);

    // The SDKs close what they find unreachable, which must not be the model's own transport.
    System.gc();
    assertThat(stream().collect(joining()).block()).isEqualTo(ANSWER);
  }

  @Test
  void theCallersOwnHandleStillCancels() {
    try (Permit _ = takeSlot(queued)) {
      CompletableFuture<String> last;
      try (CallHandle handle = Caller.ofTenant("acme").openHandle()) {
        var prompt = chats.prompt(vendor, "queued").advisors(caller(handle.caller()));
        last = prompt.stream().content().last().toFuture();
        awaitPending(queued, 1);
      }
      await("the stream to fail", last::isCompletedExceptionally);
    }
    assertThat(received()).isEmpty();
  }

  @Test
  void theReactorContextCanSayWhoIsCalling() {
    stream().contextWrite(Context.of(Caller.class, Caller.ofTenant("acme"))).blockLast();

    assertThat(admitted().getFirst().tenant()).contains("acme");
  }

  @Test
  void aResolverSeesTheWebRequestOnceForAllRounds() {
    assertThat(SHOP.get("/tools", "tenant", "acme").statusCode()).isEqualTo(200);

    assertThat(admitted()).hasSize(2).allMatch(call -> call.tenant().orElse("").equals("acme"));
  }
}
