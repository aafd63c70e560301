package dev.llmbulkhead.estimators;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSize;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.PdfMeter;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.zip.DeflaterInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files are written here as Latin-1 text. Object 1 is the catalog, and 2 the page tree. */
class PdfTest {
  private static final String HEADER = "%PDF-1.7\n";
  private static final String TRAILER = "trailer\n<</Root 1 0 R>>\n%%EOF\n";
  private static final String LINE = "BT [(Twenty)-300(letters)-300(\\(a l\\151ne\\))] TJ ET\n";

  private static List<String> tree(int pages) {
    List<String> objects = new ArrayList<>(List.of("<</Type/Catalog/Pages 2 0 R>>"));
    objects.add("<</Kids[" + "3 0 R ".repeat(pages) + "]/Count " + pages + "/Type/Pages>>");
    for (int i = 0; i < pages; i++) {
      objects.add("<</Type/Page/Parent 2 0 R/Resources<</Count 1>>/Title(a >> b)>>");
    }
    objects.add("<</Type/Outlines/Count 999>>");
    return objects;
  }

  private static String loose(List<String> objects) {
    var file = new StringBuilder();
    for (int i = 0; i < objects.size(); i++) {
      file.append(i + 1).append(" 0 obj\n").append(objects.get(i)).append("\nendobj\n");
    }
    return file.toString();
  }

  private static String packed(List<String> objects) {
    var index = new StringBuilder();
    var body = new StringBuilder();
    for (int i = 0; i < objects.size(); i++) {
      index.append(i + 1).append(' ').append(body.length()).append(' ');
      body.append(objects.get(i));
    }
    return stream("/Type/ObjStm/First " + index.length(), deflate(index.toString() + body));
  }

  private static String stream(String entries, String data) {
    return "9000 0 obj<<%s/Filter/FlateDecode/Length %d>>stream\r\n%s\nendstream\nendobj\n"
        .formatted(entries, data.length(), data);
  }

  private static String deflate(String data) {
    try (var in = new DeflaterInputStream(new ByteArrayInputStream(data.getBytes(ISO_8859_1)))) {
      return new String(in.readAllBytes(), ISO_8859_1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String noise(int length) {
    byte[] bytes = new byte[length];
    new Random(length).nextBytes(bytes);
    return new String(bytes, ISO_8859_1);
  }

  private static String image() {
    return stream("/Subtype/Image", noise(20_000));
  }

  private static MediaSize.Measured measure(String file) {
    var meter = new PdfMeter();
    file.chars().forEach(meter::write);
    return meter.size();
  }

  private static long cost(Block block, String model) {
    return TokenEstimator.modelAware().inputTokens(LlmRequest.builder().user(block).build(), model);
  }

  private static Block.Opaque document(String file) {
    return Block.document(
        MediaSource.base64(Base64.getMimeEncoder().encodeToString(file.getBytes(ISO_8859_1))));
  }

  @ParameterizedTest
  @ValueSource(strings = {"\n", "\r", "\r\n"})
  void aTreeInTheMiddleOfTheFile(String lineEnd) {
    String objects = loose(tree(50)).replace("\n", lineEnd);
    String file = "junk before it\n" + HEADER + image() + objects + image() + TRAILER;
    assertThat(cost(document(file), "gemini-2.0-flash")).isEqualTo(50 * 258);
  }

  @Test
  void aTreeInAnObjectStreamWithItsRootInACrossReferenceStream() {
    String stale = "7000 0 obj<</Type/Pages/Count 3>>endobj\n";
    String file = HEADER + packed(tree(50)) + stale + stream("/Type/XRef/Root 1 0 R", noise(99));
    assertThat(measure(file).pages()).isEqualTo(50);
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 70})
  void anUpdateReplacesTheTree(int pages) {
    String first = HEADER + loose(tree(50)) + TRAILER;
    assertThat(measure(first + packed(tree(pages)) + TRAILER).pages()).isEqualTo(pages);
  }

  @Test
  void aCountThatIsIndirectOrAbsurdGivesWayToThePagesThemselves() {
    for (String count : List.of("/Count 77 0 R", "/Count 2000000000", "/Count -4")) {
      assertThat(measure(HEADER + loose(tree(9)).replace("/Count 9/", count + "/")).pages())
          .isEqualTo(9);
    }
  }

  @Test
  void anAttachedFileIsNotTheFile() {
    String attached = HEADER + image() + loose(tree(40)) + TRAILER;
    String file = HEADER + loose(tree(2)) + stream("/Type/EmbeddedFile", attached) + TRAILER;
    assertThat(measure(file).pages()).isEqualTo(2);
  }

  @Test
  void anEncryptedTreeGivesWayToTheLinearizedCountElseToTheContentStreams() {
    String body = stream("/Type/ObjStm/First 9", noise(500)) + stream("", noise(900)).repeat(12);
    assertThat(measure(HEADER + body + image()).pages()).isEqualTo(12);
    assertThat(measure(HEADER + body).letters()).isZero();
    assertThat(measure(HEADER + "1 0 obj<</Linearized 1/N 10>>endobj " + body).pages())
        .isEqualTo(10);
  }

  @Test
  void aSampleOfTheTextStandsForAllOfIt() {
    String page = stream("", deflate("(not shown) " + LINE.repeat(100)));
    assertThat(measure(HEADER + page).letters()).isEqualTo(2000);
    assertThat(measure(HEADER + page.repeat(500)).letters()).isBetween(950_000L, 1_200_000L);
  }

  @Test
  void aPageCostsItsPictureAndItsText() {
    String start = HEADER + loose(tree(10));
    Block.Opaque sparse = document(start + stream("", deflate(LINE)).repeat(10));
    Block.Opaque dense = document(start + stream("", deflate(LINE.repeat(155))).repeat(10));
    assertThat(cost(sparse, "gpt-4o")).isBetween(2000L, 2100L);
    assertThat(cost(dense, "gpt-4o")).isBetween(12_000L, 12_100L);
    assertThat(cost(sparse.withDetail(Block.Opaque.TEXT_ONLY), "claude-3-7-sonnet")).isLessThan(99);
    assertThat(cost(document(start), "gpt-4o"))
        .isEqualTo(cost(Block.opaque("document").withSize(MediaSize.pages(10)), "gpt-4o"));
  }

  /** Unpacked in full, these would come to 4 GB. */
  @ParameterizedTest
  @ValueSource(strings = {"/Type/ObjStm/First 0", ""})
  void aBombIsUnpackedOnlyInProportionToItsSize(String entries) {
    String bomb = stream(entries, deflate(" ".repeat(8 << 20)));
    String file = HEADER + bomb.repeat(500) + loose(tree(3));
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();

    assertThat(measure(file).pages()).isEqualTo(3);
    assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(200L << 20);
  }

  @Test
  void damageAnywhereNeverThrows() {
    String whole = HEADER + loose(tree(3)) + packed(tree(5)) + stream("", deflate(LINE)) + TRAILER;
    Random random = new Random(1);
    for (int i = 0; i < 3000; i++) {
      var file = new StringBuilder(whole);
      for (int hits = 1 + random.nextInt(8); hits > 0; hits--) {
        file.setCharAt(random.nextInt(file.length()), "<>[]()\\/%9- \n".charAt(random.nextInt(13)));
      }
      file.setLength(file.length() - random.nextInt(200));
      assertThat(measure(file.toString()).pages()).isBetween(0, 999);
    }
  }
}
