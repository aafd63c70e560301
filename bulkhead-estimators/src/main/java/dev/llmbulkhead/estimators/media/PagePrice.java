package dev.llmbulkhead.estimators.media;

/**
 * What a model charges for the pages of a document.
 *
 * @param picture the tokens of the picture of a page
 * @param typicalText the tokens of a page's text, where that cannot be read
 * @param textFactor the tokens that it makes of text, as a multiple of o200k's
 */
public record PagePrice(int picture, int typicalText, double textFactor) {
  private static final double LETTERS_PER_TOKEN = 3.1;

  /** Even small print holds less. More is text that is hidden, or that an update has replaced. */
  private static final int MOST_LETTERS_A_PAGE = 12_000;

  /** Returns a price that is the same whatever a page holds. */
  public static PagePrice flat(int tokens) {
    return new PagePrice(tokens, 0, 0);
  }

  /**
   * Returns the tokens of a document.
   *
   * @param letters how many its pages show; 0 if that is not known
   * @param seen whether the model gets pictures of the pages as well as their text
   */
  double tokens(long pages, long letters, boolean seen) {
    double text =
        letters == 0
            ? (double) pages * typicalText
            : Math.min(letters, pages * MOST_LETTERS_A_PAGE) * textFactor / LETTERS_PER_TOKEN;
    return text + (seen || typicalText == 0 ? pages * picture : 0);
  }
}
