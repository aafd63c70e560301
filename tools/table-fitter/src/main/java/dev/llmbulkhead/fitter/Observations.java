package dev.llmbulkhead.fitter;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.estimators.text.Features;
import java.util.Arrays;
import java.util.List;

/**
 * The fitting texts, one after another: each character's features, and how many tokens start in it.
 *
 * <p>The loss is the squared error of the count over stretches of three sizes. Short stretches give
 * each weight its own evidence; long ones make the weights answer for a language's drift, which is
 * what matters for a prompt.
 */
final class Observations {
  private static final int SHORT = 8;
  private static final int MEDIUM = 64;

  private final int[] starts;
  private final char[] chars;
  private final char[] grams;
  private final byte[] tokens;
  private final float[] textWeights;
  private final int longest;

  Observations(List<String> texts, Tokenizer tokenizer) {
    int total = texts.stream().mapToInt(String::length).sum();
    longest = texts.stream().mapToInt(String::length).max().orElse(0);
    starts = new int[texts.size() + 1];
    chars = new char[total];
    grams = new char[total];
    tokens = new byte[total];
    textWeights = new float[texts.size()];
    for (int t = 0; t < texts.size(); t++) {
      String text = texts.get(t);
      int[] lengths = tokenizer.tokenLengths(text);
      starts[t + 1] = starts[t] + text.length();
      addFeatures(text, starts[t]);
      addTokens(text, lengths, starts[t]);
      // Errors are judged in proportion, so a text with few tokens weighs more.
      textWeights[t] = 0.3f * text.length() / lengths.length;
    }
  }

  private void addFeatures(String text, int start) {
    long history = 0;
    for (int i = 0; i < text.length(); i++) {
      history = Features.next(history, text.charAt(i));
      chars[start + i] = text.charAt(i);
      grams[start + i] = (char) history; // The lane that a gram is read from.
    }
  }

  private void addTokens(String text, int[] lengths, int start) {
    // A tokenizer that normalises may have seen more or fewer bytes than the text has.
    double stretch = (double) text.getBytes(UTF_8).length / Arrays.stream(lengths).sum();
    int tokenOffset = 0;
    int charEnd = 0;
    int i = -1;
    for (int length : lengths) {
      while (charEnd <= tokenOffset * stretch && i + 1 < text.length()) {
        char c = text.charAt(++i);
        charEnd += c < 0x80 ? 1 : c < 0x800 || Character.isSurrogate(c) ? 2 : 3;
      }
      tokens[start + i]++;
      tokenOffset += length;
    }
  }

  /** Returns how often each feature occurs, by weight. */
  double[] frequencies() {
    double[] sums = new double[Features.SIZE];
    for (int t = 0; t < textWeights.length; t++) {
      for (int i = starts[t]; i < starts[t + 1]; i++) {
        add(sums, i, textWeights[t]);
      }
    }
    return sums;
  }

  /**
   * Returns half the gradient of the loss at {@code table}; or, without the tokens, half the
   * product of its Hessian and {@code table}.
   */
  double[] gradient(double[] table, boolean withTokens) {
    double[] gradient = new double[Features.SIZE];
    double[] shortErrors = new double[longest / SHORT + 1];
    double[] mediumErrors = new double[longest / MEDIUM + 1];
    for (int t = 0; t < textWeights.length; t++) {
      int start = starts[t];
      int end = starts[t + 1];
      Arrays.fill(mediumErrors, 0);
      double wholeError = 0;
      for (int from = start; from < end; from += SHORT) {
        double error = 0;
        for (int i = from, to = Math.min(end, from + SHORT); i < to; i++) {
          error += weight(table, i) - (withTokens ? tokens[i] : 0);
        }
        shortErrors[(from - start) / SHORT] = error;
        mediumErrors[(from - start) / MEDIUM] += error;
        wholeError += error;
      }
      for (int from = start; from < end; from += SHORT) {
        double error =
            shortErrors[(from - start) / SHORT]
                + mediumErrors[(from - start) / MEDIUM]
                + wholeError;
        for (int i = from, to = Math.min(end, from + SHORT); i < to; i++) {
          add(gradient, i, textWeights[t] * error);
        }
      }
    }
    return gradient;
  }

  private double weight(double[] table, int i) {
    return Features.isAscii(chars[i])
        ? table[Features.asciiGramIndex(grams[i])]
        : table[Features.otherGramIndex(grams[i])] + table[Features.charIndex(chars[i])];
  }

  private void add(double[] table, int i, double amount) {
    if (Features.isAscii(chars[i])) {
      table[Features.asciiGramIndex(grams[i])] += amount;
    } else {
      table[Features.otherGramIndex(grams[i])] += amount;
      table[Features.charIndex(chars[i])] += amount;
    }
  }
}
