package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.Estimation;
import org.jspecify.annotations.Nullable;

/** A call as the estimator sees it. Never used under the lock. */
record Estimated(Settings settings, LlmRequest request, CallOptions options)
    implements Estimation.Subject {
  @Override
  public String model() {
    return settings.modelOf(request);
  }

  @Override
  public @Nullable String tenant() {
    return options.tenant().orElse(null);
  }

  @Override
  public Reservation reserving(long input) {
    return Reservation.of(
        Checks.tokens("the estimator's input", Math.min(input, Checks.MAX_TOKENS)),
        settings.maxOutput(request));
  }

  @Override
  public boolean neverFits(long input) {
    CallOptions trial = options.withMode(Mode.ENFORCE).withReservation(reserving(input));
    return settings
        .previewer
        .apply(new Ticket(settings, request, trial, Kind.CALL))
        .rejection()
        .filter(Rejection::neverFits)
        .isPresent();
  }
}
