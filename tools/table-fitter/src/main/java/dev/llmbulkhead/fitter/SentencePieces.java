package dev.llmbulkhead.fitter;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/**
 * Gemma's tokenizer: merges of characters, fixed pieces that never merge, and bytes as fallback.
 */
final class SentencePieces implements Tokenizer {
  private static final int LONGEST_FIXED_PIECE = 31;
  private static final int NO_MERGE = Integer.MAX_VALUE;

  private record Pair(String left, String right) {}

  private final Set<String> vocabulary = new HashSet<>();
  private final Set<String> fixed = new HashSet<>();
  private final Map<Pair, Integer> mergeRanks = new HashMap<>();
  private final Map<String, int[]> knownWords = new HashMap<>();

  SentencePieces(JsonNode definition) {
    definition.at("/model/vocab").propertyNames().forEach(piece -> vocabulary.add(spaced(piece)));
    // Fixed pieces are matched before spaces are respelt, so those made of spaces never match.
    definition.path("added_tokens").forEach(token -> fixed.add(token.path("content").asString()));
    for (JsonNode merge : definition.at("/model/merges")) {
      Pair pair = new Pair(spaced(merge.get(0).asString()), spaced(merge.get(1).asString()));
      mergeRanks.putIfAbsent(pair, mergeRanks.size());
    }
  }

  private static String spaced(String piece) {
    return piece.replace('▁', ' ');
  }

  @Override
  public int[] tokenLengths(String text) {
    IntStream.Builder lengths = IntStream.builder();
    int word = 0;
    for (int i = 0; i <= text.length(); ) {
      int fixedLength = fixedPieceAt(text, i);
      if (i == text.length() || fixedLength > 0 || startsWord(text, i)) {
        Arrays.stream(knownWords.computeIfAbsent(text.substring(word, i), this::merge))
            .forEach(lengths);
        word = i + fixedLength;
      }
      if (fixedLength > 0) {
        lengths.add(fixedLength);
      }
      i += Math.max(1, fixedLength);
    }
    return lengths.build().toArray();
  }

  /** Only one piece in the vocabulary has a space after something else: {@code "> </"}. */
  private static boolean startsWord(String text, int i) {
    return i > 0 && text.charAt(i) == ' ' && text.charAt(i - 1) != ' ' && text.charAt(i - 1) != '>';
  }

  private int fixedPieceAt(String text, int i) {
    if (i < text.length() && "\n\t<".indexOf(text.charAt(i)) >= 0) {
      for (int length = Math.min(LONGEST_FIXED_PIECE, text.length() - i); length > 0; length--) {
        if (fixed.contains(text.substring(i, i + length))) {
          return length;
        }
      }
    }
    return 0;
  }

  private int[] merge(String word) {
    List<String> pieces = new ArrayList<>(word.codePoints().mapToObj(Character::toString).toList());
    List<Integer> ranks = new ArrayList<>();
    for (int i = 0; i < pieces.size(); i++) {
      ranks.add(rank(pieces, i));
    }
    while (pieces.size() > 1) {
      int best = 0;
      for (int i = 1; i < ranks.size(); i++) {
        best = ranks.get(i) < ranks.get(best) ? i : best;
      }
      if (ranks.get(best) == NO_MERGE) {
        break;
      }
      pieces.set(best, pieces.get(best) + pieces.remove(best + 1));
      ranks.remove(/* index */ best + 1);
      for (int i = Math.max(0, best - 1); i <= best; i++) {
        ranks.set(i, rank(pieces, i));
      }
    }
    return pieces.stream().flatMapToInt(this::lengthsOf).toArray();
  }

  private int rank(List<String> pieces, int i) {
    return i + 1 == pieces.size()
        ? NO_MERGE
        : mergeRanks.getOrDefault(new Pair(pieces.get(i), pieces.get(i + 1)), NO_MERGE);
  }

  private IntStream lengthsOf(String piece) {
    int bytes = piece.getBytes(UTF_8).length;
    return vocabulary.contains(piece) ? IntStream.of(bytes) : IntStream.range(0, bytes).map(_ -> 1);
  }
}
