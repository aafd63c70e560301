package dev.llmbulkhead.estimators.learn;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.request.StateId;
import java.util.List;
import java.util.OptionalDouble;

/**
 * The sizes of the responses, conversations and items that a provider keeps. Only the call that
 * makes or extends one sets its size, so these need no guard between tenants.
 */
final class Histories {
  private static final int MOST_IDS = 65_536;

  /** Reasoning is read again only until the user's next message. */
  private record Size(double always, double midTurn) {}

  private final Recent<Size> byId = new Recent<>(MOST_IDS);

  OptionalDouble tokens(long stateId, boolean midTurn) {
    Size size = byId.get(stateId);
    return size == null
        ? OptionalDouble.empty()
        : OptionalDouble.of(size.always + (midTurn ? size.midTurn : 0));
  }

  /**
   * Notes what a call made or extended.
   *
   * @param passedOn the part of its input that the provider keeps
   */
  void add(List<StateId> states, double passedOn, TokenUsage usage) {
    double reasoning = (double) Math.min(usage.reasoning(), usage.output());
    double answer = usage.output() - reasoning;
    long thoughts = states.stream().filter(Histories::isReasoning).count();
    long items = states.stream().filter(state -> state.kind() == StateId.Kind.ITEM).count();
    for (StateId state : states) {
      switch (state.kind()) {
        case RESPONSE, CONVERSATION -> put(state, new Size(passedOn + answer, reasoning));
        case ITEM ->
            put(
                state,
                isReasoning(state)
                    ? new Size(0, reasoning / thoughts)
                    : new Size(answer / (items - thoughts), 0));
        default -> {}
      }
    }
  }

  private void put(StateId state, Size size) {
    byId.update(Digest.of(state.id()), before -> size);
  }

  private static boolean isReasoning(StateId state) {
    return state.kind() == StateId.Kind.ITEM && state.id().startsWith("rs_");
  }
}
