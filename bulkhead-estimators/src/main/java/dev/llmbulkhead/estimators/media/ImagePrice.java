package dev.llmbulkhead.estimators.media;

/** A provider's formula for the tokens of an image. */
@FunctionalInterface
public interface ImagePrice {
  /**
   * Returns the tokens of an image.
   *
   * @param detail the resolution asked for, in lower case; empty for the default
   */
  double tokens(int width, int height, String detail);

  /** OpenAI's older rule: fit 2048 square, then a short side of 768, and count 512 px tiles. */
  static ImagePrice tiles(int base, int perTile) {
    return (width, height, detail) -> {
      if (detail.equals("low")) {
        return base;
      }
      double scale =
          Math.min(1, Math.min(2048.0 / Math.max(width, height), 768.0 / Math.min(width, height)));
      return base + perTile * cells(width, height, scale, 512);
    };
  }

  /** OpenAI's newer rule: 32 px patches within a budget, which depends on the detail asked for. */
  static ImagePrice patches(double factor, int defaultBudget, int highBudget, int originalBudget) {
    return (width, height, detail) -> {
      int budget =
          switch (detail) {
            case "high", "low" -> highBudget;
            case "original" -> originalBudget;
            default -> defaultBudget;
          };
      return factor * cellsWithin(width, height, 1, 32, budget);
    };
  }

  /** Claude's rule: 28 px patches, after shrinking to a longest side and a budget. */
  static ImagePrice claude(int longestSide, int budget) {
    return (width, height, detail) -> {
      double scale = Math.min(1, (double) longestSide / Math.max(width, height));
      return cellsWithin(width, height, scale, 28, budget);
    };
  }

  /** Pixtral's rule: 16 px patches within 1024 square, and a token to end each row. */
  static ImagePrice pixtral() {
    return (width, height, detail) -> {
      double scale = Math.min(1, 1024.0 / Math.max(width, height));
      return cells(width, height, scale, 16) + Math.ceil(height * scale / 16);
    };
  }

  /** Gemini 2's rule: one tile if small, else tiles of two thirds of the short side. */
  static ImagePrice geminiTiles() {
    return (width, height, detail) -> {
      if (Math.max(width, height) <= 384) {
        return 258;
      }
      double scale = Math.min(1, 3072.0 / Math.max(width, height));
      return 258
          * cells(
              width, height, scale, Math.clamp(Math.min(width, height) * scale / 1.5, 256, 768));
    };
  }

  /** Gemini 3's rule: a price for each media resolution, whatever the size. */
  static ImagePrice geminiResolution() {
    return (width, height, detail) -> {
      if (detail.contains("ultra")) {
        return 2240;
      }
      return detail.endsWith("low") ? 280 : detail.endsWith("medium") ? 560 : 1120;
    };
  }

  private static double cells(int width, int height, double scale, double side) {
    // Rounding first keeps a side of 1024.0000001 from gaining a cell.
    return Math.ceil(Math.max(1, Math.rint(width * scale)) / side)
        * Math.ceil(Math.max(1, Math.rint(height * scale)) / side);
  }

  /** Past the budget, shrinks to its area and then to a whole number of cells on one side. */
  private static double cellsWithin(int width, int height, double scale, int side, int budget) {
    double cells = cells(width, height, scale, side);
    if (cells <= budget) {
      return cells;
    }
    double fit = Math.sqrt((double) side * side * budget / width / height);
    double across = width * fit / side;
    double down = height * fit / side;
    double whole = Math.min(Math.floor(across) / across, Math.floor(down) / down);
    return whole == 0 ? budget : Math.min(budget, cells(width, height, fit * whole, side));
  }
}
