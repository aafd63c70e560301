package dev.llmbulkhead.estimators;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSize;
import dev.llmbulkhead.request.MediaSource;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import javax.imageio.ImageIO;
import javax.sound.sampled.AudioFileFormat;
import javax.sound.sampled.AudioFormat;
import javax.sound.sampled.AudioInputStream;
import javax.sound.sampled.AudioSystem;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MediaTest {
  private static final String CLAUDE = "claude-sonnet-4-5";
  private static final String GEMINI = "gemini-2.5-pro";
  private static final int CLAUDE_300_BY_200 = 11 * 8;

  private static long cost(Block block, String model) {
    TokenEstimator estimator = TokenEstimator.modelAware();
    LlmRequest.Builder request = LlmRequest.builder().user("a");
    return estimator.inputTokens(request.build().toBuilder().user(block).build(), model)
        - estimator.inputTokens(request.user(new Block[0]).build(), model);
  }

  private static List<MediaSource> spellings(byte[] data) {
    return List.of(
        MediaSource.bytes(data),
        MediaSource.base64(Base64.getUrlEncoder().withoutPadding().encodeToString(data)),
        MediaSource.base64(Base64.getMimeEncoder().encodeToString(data)),
        MediaSource.base64(Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(data)),
        MediaSource.url("data:image/png;base64," + Base64.getEncoder().encodeToString(data)));
  }

  private static byte[] image(String format) throws IOException {
    var file = new ByteArrayOutputStream();
    ImageIO.write(new BufferedImage(300, 200, BufferedImage.TYPE_INT_RGB), format, file);
    return file.toByteArray();
  }

  private static byte[] hex(String header, int length) {
    return Arrays.copyOf(HexFormat.of().parseHex(header.replace(" ", "")), length);
  }

  @ParameterizedTest
  @CsvSource({
    "gpt-4o, 1024, 1024, high, 765",
    "gpt-4o, 2048, 4096, '', 1105",
    "gpt-4o, 4096, 8192, LOW, 85",
    "gpt-4o-mini, 512, 512, '', 8500",
    "gpt-5, 512, 512, '', 210",
    "gpt-4.1-mini, 1024, 1024, '', 1659",
    "gpt-4.1-mini, 1800, 2400, '', 2352",
    "gpt-5.4, 3200, 3200, high, 3000",
    "gpt-5.4, 3200, 3200, original, 12000",
    "claude-sonnet-4-5, 1000, 1000, '', 1296",
    "claude-sonnet-4-5, 4000, 4000, '', 1521",
    "claude-opus-4-7, 4000, 4000, '', 4761",
    "claude-opus-4-7, 2000000000, 1, '', 92",
    "gemini-2.0-flash, 384, 200, '', 258",
    "gemini-2.0-flash, 960, 540, '', 1548",
    "gemini-3-pro, 960, 540, '', 1120",
    "gemini-3-pro, 960, 540, MEDIA_RESOLUTION_LOW, 280",
  })
  void imagesFollowTheProvidersFormula(
      String model, int width, int height, String detail, long tokens) {
    Block image =
        Block.opaque("image").withSize(MediaSize.pixels(width, height)).withDetail(detail);

    assertThat(cost(image, model)).isEqualTo(tokens);
  }

  @ParameterizedTest
  @ValueSource(strings = {"png", "jpeg", "gif"})
  void anImagesSizeIsReadFromItsHeader(String format) throws IOException {
    assertThat(spellings(image(format)))
        .extracting(source -> cost(Block.image(source), CLAUDE))
        .containsOnly((long) CLAUDE_300_BY_200);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "56503858 0a000000 00000000 2b0100 c70000",
        "5650384c 00000000 2f 2bc13100",
        "56503820 00000000 000000 9d012a 2c01 c800"
      })
  void soIsThatOfEachKindOfWebP(String chunk) {
    byte[] file = hex("52494646 00000000 57454250" + chunk, 40);

    assertThat(cost(Block.image(MediaSource.bytes(file)), CLAUDE)).isEqualTo(CLAUDE_300_BY_200);
  }

  @Test
  void soundAndFilmCostByTheSecond() throws IOException {
    var wav = new ByteArrayOutputStream();
    var silence = new ByteArrayInputStream(new byte[160_000]);
    AudioSystem.write(
        new AudioInputStream(silence, new AudioFormat(8000, 16, 1, true, false), 80_000),
        AudioFileFormat.Type.WAVE,
        wav);
    byte[] steadyMp3 = hex("494433 040000 00000002 0000 fffb90", 160_012);
    byte[] countedMp3 = hex("fffb9000" + "00".repeat(32) + "58696e67 00000001 0000017f", 5000);
    byte[] mp4 =
        hex(
            "00000008 66747970 00000100 6d6f6f76 0000006c 6d766864"
                + "00".repeat(12)
                + "000003e8 00002710",
            300);

    for (byte[] tenSeconds : List.of(wav.toByteArray(), steadyMp3, countedMp3, mp4)) {
      assertThat(spellings(tenSeconds))
          .extracting(source -> cost(Block.audio(source), GEMINI))
          .containsOnly(320L);
    }
    MediaSize minute = MediaSize.duration(Duration.ofMinutes(1));
    assertThat(cost(Block.opaque("audio").withSize(minute), "gemini-3")).isEqualTo(1500);
    assertThat(cost(Block.opaque("video").withSize(minute), GEMINI)).isEqualTo(60 * 292);
  }

  @Test
  void documentsCostByThePage() {
    String filler = "x".repeat(500_000);
    for (String pdf :
        List.of(
            "%PDF-1.7 << /Linearized 1 /L 9 /N 7 >>" + filler,
            "%PDF-1.4" + filler + "<< /Type /Pages /Kids [3 0 R] /Count 7 >> << /Count 90 >>",
            "%PDF-1.4 <</Count 7/Type/Pages>>" + filler)) {
      assertThat(cost(Block.document(MediaSource.bytes(pdf.getBytes(ISO_8859_1))), GEMINI))
          .isEqualTo(7 * 258);
    }
    assertThat(cost(Block.opaque("document").withSize(MediaSize.pages(3)), "gemini-3"))
        .isEqualTo(3 * 560);
  }

  @ParameterizedTest
  @ValueSource(strings = {"image", "input_image", "audio", "video", "document", "hologram"})
  void mediaOfUnknownSizeCostsSomethingAndBase64IsNotProse(String type) {
    byte[] noise = new byte[1_000_000];
    new Random(1).nextBytes(noise);
    MediaSource inline = MediaSource.base64(Base64.getEncoder().encodeToString(noise));

    assertThat(cost(Block.opaque(type), "gpt-4o")).isBetween(100L, 10_000L);
    assertThat(cost(Block.opaque(type, inline), "gpt-4o")).isBetween(100L, 25_000L);
  }

  @Test
  void aSignatureIsFreeAndEncryptedReasoningIsNot() {
    MediaSource data = MediaSource.base64("A".repeat(9600));

    assertThat(cost(Block.opaque(Block.Opaque.SIGNATURE, data), "gpt-5")).isZero();
    assertThat(cost(Block.opaque(Block.Opaque.ENCRYPTED, data), "gpt-5")).isBetween(1500L, 2000L);
  }

  @Test
  void damagedHeadersNeverThrowOrCostNothing() throws IOException {
    Random random = new Random(2);
    List<byte[]> files =
        List.of(
            image("png"),
            image("jpeg"),
            hex("fffb90", 200),
            hex("00000001 66747970 ffffffffffffffff", 200),
            "%PDF <</Type/Pages/Count 1>>".getBytes(ISO_8859_1));
    for (int i = 0; i < 500; i++) {
      byte[] file = Arrays.copyOf(files.get(i % files.size()), 1 + random.nextInt(200));
      file[random.nextInt(file.length)] = (byte) random.nextInt();
      for (MediaSource source : spellings(file)) {
        for (String type : List.of("image", "audio", "document")) {
          assertThat(cost(Block.opaque(type, source), CLAUDE)).isPositive();
        }
      }
    }
  }
}
