package dev.llmbulkhead.wire;

import static dev.llmbulkhead.wire.Replies.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;

/** Reads replies of 40 MB, long in each way that a reply can be, in a heap of 10 MB. */
class StreamMemoryTest {
  private static final int LENGTH = 40 << 20;
  private static final String USAGE = "'usage':{'input_tokens':1,'output_tokens':2}";
  private static final String END =
      "data: {'type':'response.completed','response':{" + USAGE + "}}\n\n";

  @Test
  void memoryDoesNotGrowWithTheReply() throws IOException, InterruptedException {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    Process child =
        new ProcessBuilder(
                java,
                "-Xmx10m",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                Child.class.getName())
            .redirectErrorStream(true)
            .start();
    try {
      assertThat(new String(child.getInputStream().readAllBytes(), UTF_8))
          .isEqualTo("3 ".repeat(7));
      assertThat(child.waitFor()).isZero();
    } finally {
      child.destroy();
    }
  }

  static final class Child {
    private Child() {}

    public static void main(String[] args) {
      String text = "x".repeat(200);
      read("", i -> "data: {'delta':'" + text + "','name" + i + "':1}\n\n", END);
      read(
          "data: {'type':'response.completed','response':{'text':'",
          _ -> text,
          "'," + USAGE + "}}\n");
      read("{'data':[", _ -> "0.123456789,".repeat(20), "0]," + USAGE + "}");
      read("{", i -> "'" + i + text + "':0,", USAGE + "}");
      read(": ", _ -> text, "\n" + END);
      read("data: {'error':[", _ -> "'" + text + "',", "\n\n" + END);
      read("data: {'number':", _ -> "1".repeat(200), "\n\n" + END);
    }

    private static void read(String start, IntFunction<String> middle, String end) {
      ReplyReader reader = Replies.reader(WireFormat.OPENAI_RESPONSES);
      reader.accept(json(start));
      for (int i = 0, length = 0; length < LENGTH; i++) {
        byte[] piece = json(middle.apply(i));
        reader.accept(piece);
        length += piece.length;
      }
      reader.accept(json(end));
      reader.end();
      System.out.print(reader.finalUsage().orElseThrow().total() + " ");
    }
  }
}
