package dev.llmbulkhead.estimators.learn;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.StateId;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.Estimation;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A model-aware estimator, amended by what one bulkhead's calls have turned out to cost. */
public final class LearningEstimator implements Estimation {
  /** Beyond any hosted model's context, so more is a sum of calls or a mistake. */
  private static final long MOST_INPUT = 2_200_000;

  private static final int LONGEST_MODEL = 256;
  private static final int MOST_WAITING = 100_000;
  private static final int HALVINGS = 8;
  private static final int ROUTINE_SAMPLE = 16;

  private final TokenEstimator estimator;
  private final Function<String, Weigher> weighers;
  private final Aliases aliases = new Aliases();
  private final Knowledge knowledge = new Knowledge();

  /** An adaptive estimator corrects text by itself. */
  private final @Nullable AdaptiveEstimator adaptive;

  /** For calls that wait without their prompt. Weak keys go by identity. */
  private final Cache<Reservation, Outline> outlines =
      Caffeine.newBuilder().weakKeys().maximumSize(MOST_WAITING).executor(Runnable::run).build();

  /** A model whose plain calls have lately been found to teach nothing. */
  private volatile @Nullable String countedModel;

  /** Amends {@code estimator}, which weighs by {@code weighers} or corrects one that does. */
  public LearningEstimator(TokenEstimator estimator, Function<String, Weigher> weighers) {
    this.estimator = estimator;
    this.weighers = weighers;
    this.adaptive = estimator instanceof AdaptiveEstimator correcting ? correcting : null;
  }

  @Override
  public Reservation estimate(Subject call, boolean ahead) {
    LlmRequest request = call.request();
    String model = realModel(call);
    Weigher weigher = weighers.apply(model);
    boolean continued = ahead && mayBeContinued(request);
    if ((weigher.hasTokenizer() || adaptive != null) && !continued && Outline.isPlain(request)) {
      return call.reserving(estimator.inputTokens(request, model));
    }
    long tenant = Digest.of(call.tenant());
    Outline outline = outline(request, model, weigher, continued);
    double visible = knowledge.visible(outline, tenant);
    double unamended = visible + outline.extra();
    for (int i = 0; i < outline.parts().size(); i++) {
      unamended += outline.parts().get(i).guess();
    }
    long amended = whole(unamended + knowledge.surplus(outline, tenant));
    Reservation reservation = call.reserving(mostThatFits(whole(unamended), amended, call));
    // Keeping an outline costs about as much as an estimate. A factor that is known needs few.
    boolean routine = outline.parts().isEmpty() && !continued && visible != outline.visible();
    if (ahead && (!routine || ThreadLocalRandom.current().nextInt(ROUTINE_SAMPLE) == 0)) {
      outlines.put(reservation, outline);
    }
    return reservation;
  }

  private String realModel(Subject call) {
    String asked = call.model();
    if (aliases.isEmpty()) {
      return asked;
    }
    // One tenant's word is better than nothing, but not better than a name that is known.
    int needed = weighers.apply(asked).isKnown() ? 2 : 1;
    return aliases.resolve(asked, Digest.of(call.tenant()), needed);
  }

  /** Only the Responses API keeps what it is sent, and its requests have one of these. */
  private static boolean mayBeContinued(LlmRequest request) {
    return request.params().containsKey("input")
        && !(request.system().isEmpty() && request.tools().isEmpty());
  }

  private Outline outline(LlmRequest request, String model, Weigher weigher, boolean continued) {
    Outline outline = Outline.of(request, model, weigher, continued);
    return adaptive == null ? outline : outline.totalling(adaptive.inputTokens(request, model));
  }

  private static long whole(double tokens) {
    return Math.clamp(Math.round(tokens), 0, Checks.MAX_TOKENS);
  }

  /**
   * A call that is refused for good can never show that its figure was wrong. So what was learned
   * of hidden input raises an estimate no further than can be admitted.
   */
  private static long mostThatFits(long unamended, long amended, Subject call) {
    if (amended <= unamended || !call.neverFits(amended)) {
      return amended;
    }
    long fits = unamended;
    long tooMuch = amended;
    for (int i = 0; i < HALVINGS; i++) {
      long between = (fits + tooMuch) / 2;
      if (call.neverFits(between)) {
        tooMuch = between;
      } else {
        fits = between;
      }
    }
    return fits;
  }

  @Override
  public boolean learnsFrom(LlmRequest request, String model) {
    return !model.equals(countedModel) || isBare(request) || !Outline.isPlain(request);
  }

  @Override
  public void learn(
      Subject call,
      @Nullable Reservation reserved,
      Feedback.@Nullable Served reply,
      TokenUsage usage) {
    LlmRequest request = call.request();
    String weighedAs = realModel(call);
    if (reply != null) {
      learnModel(call, reply.model());
    }
    String model = realModel(call);
    if (adaptive != null) {
      adaptive.observe(request, model, usage);
    }
    Weigher weigher = weighers.apply(model);
    boolean counted = weigher.hasTokenizer();
    if (counted && adaptive == null && !call.model().equals(countedModel) && aliases.isEmpty()) {
      countedModel = call.model();
    }
    List<StateId> kept = kept(request, reply);
    Outline outline = reserved == null ? null : outlines.getIfPresent(reserved);
    boolean ordinary = counted && outline == null && kept.isEmpty() && Outline.isPlain(request);
    if (ordinary || usage.total() > MOST_INPUT) {
      return;
    }
    if (!isBare(request) && (outline == null || !model.equals(weighedAs))) {
      outline = outline(request, model, weigher, !kept.isEmpty());
    }
    if (outline != null) {
      knowledge.learn(outline, Digest.of(call.tenant()), kept, usage);
    } else {
      knowledge.keep(kept, (double) usage.input(), usage);
    }
  }

  /** An adapter could not read such a request, or let go of its prompt while it waited. */
  private static boolean isBare(LlmRequest request) {
    return request.messages().isEmpty() && request.textLength() == 0;
  }

  private void learnModel(Subject call, String served) {
    if (served.isEmpty() || served.length() > LONGEST_MODEL) {
      return;
    }
    String asked = call.model();
    if (!served.equals(asked) && weighers.apply(asked).givesWayTo(served)) {
      aliases.add(asked, Digest.of(call.tenant()), served);
      countedModel = null;
    } else if (!aliases.isEmpty() && aliases.has(asked)) {
      aliases.add(asked, Digest.of(call.tenant()), asked);
    }
  }

  private static List<StateId> kept(LlmRequest request, Feedback.@Nullable Served reply) {
    List<StateId> created = reply == null ? List.of() : reply.created();
    if (request.references().isEmpty()) {
      return created;
    }
    Stream<StateId> extended =
        request.references().stream().filter(state -> state.kind() == StateId.Kind.CONVERSATION);
    return Stream.concat(created.stream(), extended).toList();
  }
}
