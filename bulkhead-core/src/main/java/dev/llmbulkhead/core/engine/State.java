package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.ledger.ClassAccount;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Providers;
import dev.llmbulkhead.core.ledger.Tally;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.route.Router;
import dev.llmbulkhead.core.upstream.Quotas;
import dev.llmbulkhead.core.upstream.StepClock;
import dev.llmbulkhead.core.usage.Billing;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.shared.SharedStats;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.spi.BulkheadConfig;
import dev.llmbulkhead.usage.store.Answer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** All that the engine's lock guards, and the few steps that concern the bulkhead as a whole. */
final class State {
  final Effects effects = new Effects();
  final StepClock clock;
  final Quotas quotas;
  final Router router;
  final Ledger ledger;
  final WaitingRoom room;
  final Parking parking;
  final Bills bills;
  final Mail mail;
  final Confirmations confirmations;
  final Rejections rejections;
  final Verdicts verdicts;
  final Dispatcher dispatcher;
  final Admissions admissions;
  final Answers answers;
  final Reports reports;
  final Endings endings;

  /** What is to run when the bulkhead is next idle. */
  final List<Runnable> onIdle = new ArrayList<>(0);

  /** False while no call waits and nothing is to run when idle, so that a step just ends. */
  boolean watched;

  long leakedStreams;
  long leakedPermits;

  State(
      BulkheadConfig config,
      TimeSource time,
      Confirmer confirmer,
      Billing billing,
      Listeners listeners,
      UserCodeErrors errors,
      Reentry reentry,
      Function<Ticket, CallInfo> describe) {
    clock = new StepClock(time);
    IntSupplier ceiling = config.adaptsConcurrency() ? this::maxConcurrent : null;
    quotas = new Quotas(config.limits().quota().orElse(null), config.model(), clock, ceiling);
    router = new Router(config.model(), clock, ceiling);
    router.configure(config.limits().deployments());
    ledger = new Ledger(config.limits(), new Providers(quotas, router));
    room = new WaitingRoom(ledger, config.fair());
    parking = new Parking(room, effects, time, reentry, this::dispatch);
    bills = new Bills(billing, parking, effects);
    mail = new Mail(listeners, effects, reentry, describe);
    confirmations =
        new Confirmations(
            confirmer,
            ledger,
            room,
            bills,
            effects,
            (call, answer) -> reentry.later(() -> stored(call, answer)));
    rejections = new Rejections(config.name(), ledger, room, confirmations);
    verdicts = new Verdicts(ledger, bills, effects, call -> reentry.later(() -> finish(call)));
    dispatcher =
        new Dispatcher(
            ledger, room, bills, verdicts, rejections, confirmations, effects, reentry, time);
    reports = new Reports(ledger, dispatcher, confirmations, mail);
    admissions =
        new Admissions(
            ledger,
            reports,
            room,
            bills,
            parking,
            verdicts,
            rejections,
            confirmations,
            dispatcher,
            config.requiresTenant());
    answers =
        new Answers(
            ledger,
            room,
            bills,
            verdicts,
            rejections,
            confirmations,
            dispatcher,
            admissions,
            effects);
    endings =
        new Endings(ledger, room, bills, verdicts, dispatcher, reports, mail, teacher(errors));
  }

  private void dispatch() {
    dispatcher.dispatch();
  }

  private void stored(Ticket call, @Nullable Answer answer) {
    answers.ofStore(call, answer);
  }

  private void finish(Ticket call) {
    endings.finish(call);
  }

  private BiConsumer<Ticket, TokenUsage> teacher(UserCodeErrors errors) {
    return (ticket, usage) -> {
      if (ticket.hasLesson()) {
        effects.execute(
            () -> {
              try {
                ticket.teach(usage);
              } catch (Throwable thrown) {
                errors.failed("adaptive estimator", thrown);
              }
            });
      }
    };
  }

  void whenIdle(Runnable task) {
    watched = true;
    onIdle.add(task);
  }

  /** Turns what waited for idleness into effects, if that has come. */
  void noticeIdleness() {
    if (!onIdle.isEmpty() && running() == 0 && verdicts.waits.isEmpty() && mail.isIdle()) {
      onIdle.forEach(effects::execute);
      onIdle.clear();
    }
  }

  int running() {
    return ledger.inFlight() + verdicts.bypasses.running();
  }

  BulkheadStats stats(
      BulkheadStats.Dedup dedup, Optional<SharedStats> shared, long userCodeErrors) {
    var classes = new LinkedHashMap<String, BulkheadStats.ClassStats>();
    for (ClassAccount account : ledger.accounts()) {
      Tally tally = account.tally();
      account
          .use()
          .ifPresent(
              use ->
                  classes.put(
                      use.name(),
                      new Snapshots.ClassStats(
                          use, tally.inFlight(), room.pending(account), tally.snapshot())));
    }
    return new Snapshots.BulkheadStats(
        ledger.limits(),
        verdicts.closed,
        ledger.inFlight(),
        ledger.slotsInUse(),
        room.pending(),
        ledger.tokensHeld(),
        ledger.tally().snapshot(),
        classes,
        ledger.remainder(),
        verdicts.bypasses.snapshot(),
        dedup,
        quotas.isActive() ? Optional.of(quotas.stats()) : Optional.empty(),
        shared,
        userCodeErrors,
        leakedStreams,
        leakedPermits,
        router.stats());
  }

  private int maxConcurrent() {
    return ledger.limits().maxConcurrent();
  }
}
