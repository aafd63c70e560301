package dev.llmbulkhead.request;

import dev.llmbulkhead.spi.Checks;
import java.time.Duration;

/** The measure of an {@linkplain Block.Opaque opaque block} that its price depends on. */
public sealed interface MediaSize {
  /** Returns the size of an image. */
  static MediaSize pixels(int width, int height) {
    return new Pixels(width, height);
  }

  /** Returns the size of a recording or film. */
  static MediaSize duration(Duration duration) {
    return new PlayingTime(duration);
  }

  /** Returns the size of a document. */
  static MediaSize pages(int count) {
    return new Pages(count);
  }

  /**
   * The size of an image.
   *
   * @param width in pixels
   * @param height in pixels
   */
  record Pixels(int width, int height) implements MediaSize {
    /** Checks that both sides are at least 1. */
    public Pixels {
      Checks.atLeast("width", width, 1);
      Checks.atLeast("height", height, 1);
    }
  }

  /**
   * The size of a recording or film.
   *
   * @param duration how long it plays
   */
  record PlayingTime(Duration duration) implements MediaSize {
    /** Checks that the duration is not negative. */
    public PlayingTime {
      Checks.notNegative("duration", duration);
    }
  }

  /**
   * What was found by reading a whole file, of which the block may hold only the head.
   *
   * @param bytes the file's length
   * @param pages how many pages it has; 0 if that is not known
   * @param letters about how many letters they show; 0 if that is not known
   * @see PdfMeter
   */
  record Measured(long bytes, int pages, long letters) implements MediaSize {
    /** Checks that no figure is negative. */
    public Measured {
      Checks.tokens("bytes", bytes);
      Checks.atLeast("pages", pages, 0);
      Checks.tokens("letters", letters);
    }
  }

  /**
   * The size of a document.
   *
   * @param count how many pages it has
   */
  record Pages(int count) implements MediaSize {
    /** Checks that there is at least one page. */
    public Pages {
      Checks.atLeast("pages", count, 1);
    }
  }
}
