package dev.llmbulkhead.fitter;

import dev.llmbulkhead.estimators.text.Features;
import dev.llmbulkhead.estimators.text.WeightTable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * Fits a table by ridge regression, solved by conjugate gradients.
 *
 * <p>A table entry is the sum of several parameters, from the general to the particular, and the
 * ridge pulls each towards zero. So a character that the corpus lacks costs what it does on its
 * own, less what its neighbours in Unicode save in running text.
 */
final class Regression {
  private static final int ITERATIONS = 120;
  private static final double CHARACTER_RIDGE = 30;
  private static final double GRAM_RIDGE = 100;

  private final Observations observations;
  private final double[] prior = new double[Features.SIZE];
  private final int[][] parametersOf = new int[Features.SIZE][];
  private final Map<List<?>, Integer> sharedParameters = new HashMap<>();

  Regression(Observations observations, Tokenizer tokenizer) {
    this.observations = observations;
    for (int gram = 0; gram < Features.PART; gram++) {
      int ascii = Features.asciiGramIndex(gram);
      int other = Features.otherGramIndex(gram);
      parametersOf[ascii] = new int[] {ascii, shared("ASCII")};
      parametersOf[other] = new int[] {other};
    }
    for (int code = 0; code <= Character.MAX_VALUE; code++) {
      char c = (char) code;
      int entry = Features.charIndex(c);
      double cost = costAlone(c, tokenizer);
      prior[entry] = cost;
      parametersOf[entry] = new int[] {entry, shared(neighbourhood(c), Math.round(cost))};
    }
  }

  private static Object neighbourhood(char c) {
    Object block = Objects.requireNonNullElse(Character.UnicodeBlock.of(c), "unassigned");
    return List.of(block, Character.getType(c));
  }

  private int shared(Object... name) {
    return sharedParameters.computeIfAbsent(
        List.of(name), _ -> Features.SIZE + sharedParameters.size());
  }

  /** A pair of surrogates is priced at its first half, by the mean of what may follow. */
  private static double costAlone(char c, Tokenizer tokenizer) {
    if (Character.isHighSurrogate(c)) {
      return IntStream.range(0, 32)
          .map(i -> tokenizer.count(c + "" + (char) (Character.MIN_LOW_SURROGATE + 32 * i + 7)))
          .average()
          .orElseThrow();
    }
    return Character.isLowSurrogate(c) ? 0 : tokenizer.count(String.valueOf(c));
  }

  WeightTable fit() {
    double[] table = toTable(solve());
    short[] weights = new short[Features.SIZE];
    for (int i = 0; i < weights.length; i++) {
      weights[i] = (short) Math.round((prior[i] + table[i]) * WeightTable.UNIT);
    }
    return new WeightTable(weights);
  }

  private double[] solve() {
    double[] scale = toParameters(observations.frequencies());
    Arrays.setAll(scale, i -> 1 / (ridge(i) + 4 * scale[i]));
    double[] solution = new double[scale.length];
    double[] residual = toParameters(observations.gradient(prior, true));
    double[] direction = new double[scale.length];
    double lastNorm = 1;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
      double norm = 0;
      for (int i = 0; i < scale.length; i++) {
        norm += residual[i] * residual[i] * scale[i];
      }
      for (int i = 0; i < scale.length; i++) {
        direction[i] = direction[i] * norm / lastNorm - residual[i] * scale[i];
      }
      double[] change = toParameters(observations.gradient(toTable(direction), false));
      double curvature = 0;
      for (int i = 0; i < scale.length; i++) {
        change[i] += ridge(i) * direction[i];
        curvature += direction[i] * change[i];
      }
      for (int i = 0; i < scale.length; i++) {
        solution[i] += norm / curvature * direction[i];
        residual[i] += norm / curvature * change[i];
      }
      lastNorm = norm;
    }
    return solution;
  }

  private static double ridge(int parameter) {
    return parameter < Features.charIndex(Character.MIN_VALUE) ? GRAM_RIDGE : CHARACTER_RIDGE;
  }

  private double[] toTable(double[] parameters) {
    double[] table = new double[Features.SIZE];
    for (int entry = 0; entry < table.length; entry++) {
      for (int parameter : parametersOf[entry]) {
        table[entry] += parameters[parameter];
      }
    }
    return table;
  }

  private double[] toParameters(double[] table) {
    double[] parameters = new double[Features.SIZE + sharedParameters.size()];
    for (int entry = 0; entry < table.length; entry++) {
      for (int parameter : parametersOf[entry]) {
        parameters[parameter] += table[entry];
      }
    }
    return parameters;
  }
}
