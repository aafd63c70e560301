package dev.llmbulkhead.estimators.media;

import dev.llmbulkhead.request.Block.Opaque;
import dev.llmbulkhead.request.MediaSize;
import dev.llmbulkhead.request.MediaSize.Measured;
import dev.llmbulkhead.request.MediaSize.Pixels;
import org.jspecify.annotations.Nullable;

/**
 * What a model charges for content that is not text.
 *
 * <p>A block's size is the one it states, else the one in its data's header, else one guessed from
 * the data's length, else a typical one.
 *
 * @param image the formula for an image
 * @param page the price of a document
 * @param perAudioSecond the tokens of a second of sound
 * @param perVideoSecond the tokens of a second of film, its sound included
 * @param envelope the bytes of encrypted reasoning that hold no text
 */
public record MediaPrices(
    ImagePrice image, PagePrice page, int perAudioSecond, int perVideoSecond, int envelope) {
  private static final Pixels TYPICAL_IMAGE = new Pixels(1024, 1024);
  private static final int TYPICAL_SECONDS = 30;
  private static final int TYPICAL_PAGES = 2;
  private static final int TYPICAL_OTHER_TOKENS = 1000;
  private static final int AUDIO_BYTES_PER_SECOND = 8_000;
  private static final int VIDEO_BYTES_PER_SECOND = 125_000;
  private static final int BYTES_PER_PAGE = 50_000;
  private static final double BYTES_PER_TOKEN = 4;

  /** Returns the tokens of a block: above 0, unless it is a signature. */
  public double tokens(Opaque block) {
    if (block.type().equals(Opaque.SIGNATURE)) {
      return 0;
    }
    InlineData data = InlineData.of(block.source());
    if (data != null && block.size() instanceof Measured file) {
      data = data.asHeadOf(file.bytes());
    }
    double tokens =
        switch (kindOf(block)) {
          case Opaque.IMAGE -> image(block, data);
          case Opaque.AUDIO -> perAudioSecond * seconds(block, data, AUDIO_BYTES_PER_SECOND);
          case Opaque.VIDEO -> perVideoSecond * seconds(block, data, VIDEO_BYTES_PER_SECOND);
          case Opaque.DOCUMENT -> document(block, data);
          case Opaque.ENCRYPTED -> data == null ? TYPICAL_OTHER_TOKENS : encrypted(data);
          default -> TYPICAL_OTHER_TOKENS;
        };
    return Math.max(1, tokens);
  }

  /** Also understands providers' names, such as {@code input_image}, and media types. */
  private static String kindOf(Opaque block) {
    String type = block.type();
    if (type.contains(Opaque.VIDEO)) {
      return Opaque.VIDEO;
    }
    if (type.contains(Opaque.IMAGE) || block.size() instanceof Pixels) {
      return Opaque.IMAGE;
    }
    if (type.contains(Opaque.AUDIO) || block.size() instanceof MediaSize.PlayingTime) {
      return Opaque.AUDIO;
    }
    if (type.contains("file") || type.contains("pdf") || block.size() instanceof MediaSize.Pages) {
      return Opaque.DOCUMENT;
    }
    return type.equals("redacted_thinking") ? Opaque.ENCRYPTED : type;
  }

  private double image(Opaque block, @Nullable InlineData data) {
    Pixels size =
        block.size() instanceof Pixels stated
            ? stated
            : data == null ? null : MediaHeaders.pixels(data);
    if (size == null) {
      size = TYPICAL_IMAGE;
    }
    return image.tokens(size.width(), size.height(), block.detail());
  }

  private static double seconds(Opaque block, @Nullable InlineData data, int bytesPerSecond) {
    if (block.size() instanceof MediaSize.PlayingTime(var duration)) {
      return duration.toSeconds() + duration.toNanosPart() / 1e9;
    }
    return data == null
        ? TYPICAL_SECONDS
        : MediaHeaders.seconds(data).orElse(Math.max(1, (double) data.length() / bytesPerSecond));
  }

  private double document(Opaque block, @Nullable InlineData data) {
    boolean seen = !block.detail().equals(Opaque.TEXT_ONLY);
    if (block.size() instanceof MediaSize.Pages(int count)) {
      return page.tokens(count, 0, seen);
    }
    Measured file = block.size() instanceof Measured given ? given : null;
    if (file == null && data != null) {
      file = MediaHeaders.pdf(data);
    }
    if (file != null && file.pages() > 0) {
      return page.tokens(file.pages(), file.letters(), seen);
    }
    if (data == null) {
      return page.tokens(TYPICAL_PAGES, 0, seen);
    }
    return isPlainText(data) && !data.has(0, "%PDF")
        ? asText(data)
        : page.tokens(Math.max(1, Math.ceilDiv(data.length(), BYTES_PER_PAGE)), 0, seen);
  }

  private static boolean isPlainText(InlineData data) {
    return data.latin1(0, Math.min(64, data.length() - 2)).chars().noneMatch(c -> c < '\t');
  }

  private double encrypted(InlineData data) {
    return Math.max(asText(data) / 8, asText(data) - envelope / BYTES_PER_TOKEN);
  }

  private static double asText(InlineData data) {
    return data.length() / BYTES_PER_TOKEN;
  }
}
