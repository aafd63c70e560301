package dev.llmbulkhead.benchmarks.estimates;

import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.Encoding;
import com.knuddels.jtokkit.api.EncodingType;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.benchmarks.harness.Target;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** The default estimator, beside a real tokenizer. */
@State(Scope.Thread)
public class Estimates implements Comparison {
  private static final int TEXTS = 32;

  @Param("ENGLISH")
  public SampleText kind;

  @Param("1")
  public int kilobytes;

  private String[] texts;
  private LlmBulkhead bulkhead;
  private Encoding tokenizer;
  private int next;

  @Override
  public String title() {
    return "Token estimates";
  }

  @Override
  public String description() {
    return """
    Building a fresh request for `gpt-4o` and asking the bulkhead for its `estimate`, beside JTokkit counting the same
    text exactly with o200k. Each operation takes the next of 32 texts, drawn at random from the pieces of one passage,
    or from the sentences of this manual. JTokkit is at its fastest on the few, common words of the English passage.
    Sizes are bytes of UTF-8. [estimates.md](estimates.md#accuracy) says how close the estimate comes.
    """;
  }

  @Override
  public int order() {
    return 30;
  }

  @Override
  public List<Row> rows() {
    List<Row> rows = new ArrayList<>();
    for (int size : new int[] {1, 100}) {
      rows.add(beside("English, this manual", SampleText.MANUAL, size));
      rows.add(beside("English, few words", SampleText.ENGLISH, size));
      rows.add(beside("Code", SampleText.CODE, size));
      rows.add(beside("Chinese", SampleText.CHINESE, size));
    }
    rows.add(
        Row.of("A whole `run` with a budget, English, 1 KB", "run")
            .param("kind", SampleText.ENGLISH)
            .param("kilobytes", 1)
            .against("`estimate` alone", "estimate", Target.timeWithin(1.25)));
    return rows;
  }

  private static Row beside(String name, SampleText kind, int kilobytes) {
    return Row.of(name + ", " + kilobytes + " KB", "estimate")
        .param("kind", kind)
        .param("kilobytes", kilobytes)
        .against("JTokkit", "jtokkit", Target.timesFaster(kilobytes == 1 ? 50 : 500));
  }

  @Setup
  public void setUp() throws IOException {
    texts = kind.texts(TEXTS, kilobytes * 1024);
    bulkhead = LlmBulkhead.builder("gpt-4o", 10).tokenBudget(1_000_000).build();
    tokenizer = Encodings.newLazyEncodingRegistry().getEncoding(EncodingType.O200K_BASE);
  }

  @Benchmark
  public long estimate() {
    return bulkhead.estimate(request()).input();
  }

  @Benchmark
  public String run() {
    return bulkhead.run(request(), _ -> "reply");
  }

  @Benchmark
  public int jtokkit() {
    return tokenizer.countTokensOrdinary(text());
  }

  private LlmRequest request() {
    return LlmRequest.builder().user(text()).maxTokens(1024).build();
  }

  private String text() {
    return texts[next++ & (TEXTS - 1)];
  }
}
