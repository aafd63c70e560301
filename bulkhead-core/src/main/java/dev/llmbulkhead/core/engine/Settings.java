package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.ledger.ClassAccount;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.BulkheadConfig;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.Estimation;
import dev.llmbulkhead.spi.EstimatorProvider;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What is fixed when a bulkhead is built, and what follows from that for each call. */
public final class Settings {
  final BulkheadConfig config;
  final TimeSource time;
  final boolean budgeted;
  final boolean routed;
  final Estimation estimation;
  final Function<Ticket, Preview> previewer;

  /** The one setting that can change, which it does under the lock. */
  volatile Mode mode;

  private final long queueTimeout;
  private final Map<@Nullable String, ClassAccount> accounts = new HashMap<>();
  private final ClassAccount defaultAccount;

  Settings(
      BulkheadConfig config,
      TimeSource time,
      List<ClassAccount> classes,
      Function<Ticket, Preview> previewer) {
    this.previewer = previewer;
    estimation = EstimatorProvider.get().estimation(config.estimator());
    this.config = config;
    this.time = time;
    mode = config.mode();
    budgeted = config.limits().tokenBudget().isPresent();
    routed = !config.limits().deployments().isEmpty();
    queueTimeout = Alarm.nanos(config.queueTimeout());
    classes.forEach(account -> accounts.put(account.name(), account));
    defaultAccount = Objects.requireNonNull(accounts.get(config.defaultClass()));
  }

  public String name() {
    return config.name();
  }

  /** Estimates a call that is yet to be asked for. */
  public Reservation estimate(LlmRequest request, CallOptions options) {
    return estimation.estimate(new Estimated(this, request, options), true);
  }

  String modelOf(LlmRequest request) {
    return request.model().orElse(config.model());
  }

  long maxOutput(LlmRequest request) {
    long each = request.maxTokens().orElse(config.outputCap());
    return (long) Math.min((double) each * request.choices(), (double) Checks.MAX_TOKENS);
  }

  long queueTimeout() {
    return queueTimeout;
  }

  ClassAccount accountOf(CallOptions options) {
    String name = options.admissionClass().orElse(null);
    ClassAccount account = name == null ? defaultAccount : accounts.get(name);
    return account != null ? account : accountInAnyCase(Objects.requireNonNull(name));
  }

  private ClassAccount accountInAnyCase(String name) {
    Set<String> names = config.limits().classes().keySet();
    List<String> alike = names.stream().filter(name::equalsIgnoreCase).toList();
    if (alike.size() != 1) {
      throw Checks.invalid(
          "class",
          "'" + name + "'",
          names.isEmpty()
              ? "unset: bulkhead '" + config.name() + "' has no classes"
              : "one of " + names);
    }
    return Objects.requireNonNull(accounts.get(alike.getFirst()));
  }
}
