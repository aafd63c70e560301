package dev.llmbulkhead.estimators.learn;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimators.learn.Outline.Nature;
import dev.llmbulkhead.estimators.learn.Outline.Part;
import dev.llmbulkhead.request.StateId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalDouble;
import java.util.Set;

/**
 * Prices an outline by what earlier calls cost, and lays each call's surprise on its likeliest
 * cause alone: hosted tools, else unknown state, else media, else the text.
 */
final class Knowledge {
  private static final double LEAST_FACTOR = 0.5;
  private static final double GREATEST_FACTOR = 2;

  /** A hidden prompt is most of a short request and little of a long one, so sizes learn apart. */
  private static final int SHORT = 128;

  private static final int LONG = 1024;

  /** The bands that each band may go by, in order. Nothing goes by the short requests. */
  private static final int[][] STAND_INS = {{0, 1, 2}, {1, 2}, {2, 1}};

  /** A smaller share of the visible input is lost in the error of counting that. */
  private static final double NOISE_OF_COUNTED = 0.1;

  private static final double NOISE_OF_UNCOUNTED = 0.4;

  private final Histories histories = new Histories();

  /** The tokens that one file or stored prompt came to the last time. */
  private final Figures lastCosts = new Figures(8192, 1, 1);

  /** Real over guessed tokens, for parts of one sort. */
  private final Figures sortFactors = new Figures(2048, 2, 5);

  /** Real over counted tokens, for a model and a band of sizes. */
  private final Figures textFactors = new Figures(2048, 3, 9);

  private enum Basis {
    STATED,
    MEASURED,
    GUESSED
  }

  private record Priced(Part part, double tokens, Basis basis) {}

  /** Returns the visible tokens, corrected. */
  double visible(Outline outline, long tenant) {
    if (!outline.counted()) {
      for (int band : STAND_INS[band(outline)]) {
        OptionalDouble factor = textFactors.get(Digest.of(outline.model(), band), tenant, 1);
        if (factor.isPresent()) {
          return outline.visible() * factor.getAsDouble();
        }
      }
    }
    return outline.visible();
  }

  private static int band(Outline outline) {
    return outline.visible() < SHORT ? 0 : outline.visible() < LONG ? 1 : 2;
  }

  /** Returns by how much the parts are larger than was guessed, which may be less than nothing. */
  double surplus(Outline outline, long tenant) {
    double surplus = 0;
    for (int i = 0; i < outline.parts().size(); i++) {
      Part part = outline.parts().get(i);
      surplus += price(part, outline, tenant).tokens - part.guess();
    }
    // Beside state, extra tokens are the caller's own guess at it.
    return outline.has(Nature.STATE) && surplus > 0
        ? Math.max(0, surplus - outline.extra())
        : surplus;
  }

  private Priced price(Part part, Outline outline, long tenant) {
    if (part.stateId() != Part.ANONYMOUS) {
      OptionalDouble stated = histories.tokens(part.stateId(), outline.midTurn());
      if (stated.isPresent()) {
        return new Priced(part, stated.getAsDouble(), Basis.STATED);
      }
    }
    if (part.identity() != Part.ANONYMOUS) {
      OptionalDouble last = lastCosts.get(part.identity(), tenant, part.guess());
      if (last.isPresent()) {
        return new Priced(part, last.getAsDouble(), Basis.MEASURED);
      }
    }
    double first = part.guess() / unit(part);
    double factor = sortFactors.get(part.sort(), tenant, first).orElse(first);
    return new Priced(part, factor * unit(part), Basis.GUESSED);
  }

  /** What has no guess at all is learned in tokens. */
  private static double unit(Part part) {
    return Math.max(1, part.guess());
  }

  /**
   * Learns from a call.
   *
   * @param kept what the call made or extended
   */
  void learn(Outline outline, long tenant, List<StateId> kept, TokenUsage usage) {
    List<Priced> parts = new ArrayList<>();
    outline.parts().forEach(part -> parts.add(price(part, outline, tenant)));
    double visible = visible(outline, tenant);
    double input = (double) (usage.input() - (outline.has(Nature.STATE) ? 0 : outline.extra()));
    double surprise = input - visible - sum(parts);

    if (!kept.isEmpty()) {
      // The usage of hosted tools counts the prompt again for each of their rounds.
      double once = outline.extra() + visible + sum(parts) - sum(only(Nature.HOSTED_TOOLS, parts));
      double read = (double) usage.input();
      read = outline.has(Nature.HOSTED_TOOLS) ? Math.min(read, once) : read;
      keep(kept, Math.max(0, read - outline.preamble()), usage);
    }

    List<Priced> suspects = suspects(parts);
    double noise = visible * (outline.counted() ? NOISE_OF_COUNTED : NOISE_OF_UNCOUNTED);
    double guessed = suspects.stream().mapToDouble(p -> Math.max(p.part.guess(), p.tokens)).sum();
    if (Math.max(guessed, sum(suspects) + surprise) > noise && !suspects.isEmpty()) {
      blame(suspects, Math.max(0, sum(suspects) + surprise), tenant);
    } else if (!outline.counted()
        && outline.visible() > 0
        && input > 0
        && only(Nature.MEDIA, parts).size() == parts.size()
        && sum(parts) < NOISE_OF_COUNTED * visible) {
      double factor = (input - sum(parts)) / outline.visible();
      textFactors.add(
          Digest.of(outline.model(), band(outline)),
          tenant,
          1,
          Math.clamp(factor, LEAST_FACTOR, GREATEST_FACTOR));
    }
  }

  /** Notes what a call made or extended, with the part of its input that the provider keeps. */
  void keep(List<StateId> kept, double passedOn, TokenUsage usage) {
    histories.add(kept, passedOn, usage);
  }

  /** Returns the parts that a surprise is laid on: none, if there is no telling. */
  private static List<Priced> suspects(List<Priced> parts) {
    List<Priced> open = parts.stream().filter(p -> p.basis != Basis.STATED).toList();
    List<Priced> fresh = open.stream().filter(p -> p.basis == Basis.GUESSED).toList();
    List<Priced> candidates = fresh.isEmpty() ? open : fresh;
    List<Priced> tools = only(Nature.HOSTED_TOOLS, candidates);
    List<Priced> state = only(Nature.STATE, candidates);
    if (tools.isEmpty()) {
      return state.isEmpty() ? candidates : state;
    }
    return state.isEmpty() ? tools : List.of();
  }

  /** Shares out what the suspects came to, by their present prices. */
  private void blame(List<Priced> suspects, double tokens, long tenant) {
    double weights = suspects.stream().mapToDouble(p -> Math.max(1, p.tokens)).sum();
    Set<Long> sorts = new HashSet<>();
    for (Priced suspect : suspects) {
      Part part = suspect.part;
      double share = tokens * Math.max(1, suspect.tokens) / weights;
      if (part.identity() != Part.ANONYMOUS) {
        lastCosts.add(part.identity(), tenant, part.guess(), share);
      }
      // One say for each call, and none for a file that has had its say.
      if (suspect.basis == Basis.GUESSED && sorts.add(part.sort())) {
        sortFactors.add(part.sort(), tenant, part.guess() / unit(part), share / unit(part));
      }
    }
  }

  private static List<Priced> only(Nature nature, List<Priced> parts) {
    return parts.stream().filter(priced -> priced.part.nature() == nature).toList();
  }

  private static double sum(List<Priced> parts) {
    return parts.stream().mapToDouble(Priced::tokens).sum();
  }
}
