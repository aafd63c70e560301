package com.example.app;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Takes the name of a {@link Client}, then those of any {@link AddOn}s. */
public final class App {
  /** More than there are slots, so that virtual threads wait in the queue. */
  private static final int BATCH_ITEMS = 8;

  public static void main(String[] names) {
    // Clients leave threads running, so the JVM would not end by itself.
    try {
      run(names);
      System.exit(0);
    } catch (Throwable e) {
      e.printStackTrace();
      System.exit(1);
    }
  }

  private static void run(String[] names) throws Exception {
    Client client = (Client) make(names[0]);
    List<AddOn> addOns = new ArrayList<>();
    BulkheadBuilder builder = LlmBulkhead.builder("gpt-4o", 2).tokenBudget(100_000).fairQueue(100);
    for (int i = 1; i < names.length; i++) {
      addOns.add((AddOn) make(names[i]));
      addOns.getLast().configure(builder);
    }
    LlmBulkhead bulkhead = client.start(builder);

    require(!client.call().isEmpty(), "a reply");
    require(client.stream() > 1, "a stream of several pieces");
    List<String> replies =
        LlmBulkhead.builder("gpt-4o", BATCH_ITEMS)
            .build()
            .batch(
                Collections.nCopies(BATCH_ITEMS, "Hello"),
                text -> LlmRequest.builder().user(text).build())
            .run((text, call) -> client.call());
    require(replies.size() == BATCH_ITEMS, "a reply to each item");

    require(bulkhead.drain(Duration.ofSeconds(30)).drained(), "every slot back");
    for (AddOn addOn : addOns) {
      addOn.verify(bulkhead);
    }
    var counters = bulkhead.stats().counters();
    require(counters.released() == 2 + BATCH_ITEMS, "every call admitted, not " + counters);
    System.out.printf(
        "JAVA_%d settled %d calls at %d tokens%n",
        Runtime.version().feature(), counters.released(), counters.consumedTokens());
  }

  static void require(boolean holds, String expected) {
    if (!holds) {
      throw new AssertionError("Expected " + expected);
    }
  }

  private static Object make(String name) throws ReflectiveOperationException {
    return Class.forName(App.class.getPackageName() + "." + name)
        .getDeclaredConstructor()
        .newInstance();
  }
}
