package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.ledger.ClassAccount;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Providers;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.core.route.Router;
import dev.llmbulkhead.core.upstream.Quotas;
import dev.llmbulkhead.core.upstream.StepClock;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.util.function.UnaryOperator;

/** A waiting room whose calls are queued, started and ended by hand. */
final class Room {
  private final StepClock clock = new StepClock(new SimulatedTime());
  final Quotas quotas;
  final Ledger ledger;
  final WaitingRoom room;

  /** A call and its place in the queue. */
  final class Call extends Contender {
    final Waiter waiter = new Waiter(this);
    private Call caller;

    private Call(ClassAccount account, String tenant, long tokens) {
      super(account, false, tenant, Kind.CALL);
      reserve(Reservation.of(tokens, 0));
      allow(Leeway.WAITS);
    }

    @Override
    public boolean isBatchWork() {
      return false;
    }

    @Override
    public Contender caller() {
      return caller;
    }

    Call nestedIn(Call running) {
      caller = running;
      return this;
    }

    Call attemptOf(Call running) {
      attempt(running, false);
      return this;
    }

    Call to(String upstream) {
      sendTo(quotas.upstream(upstream));
      return this;
    }

    Call started() {
      room.start(this);
      return this;
    }

    Call queued() {
      room.add(waiter);
      return this;
    }

    void end() {
      ledger.release(this);
      room.settle(this, reserved().total());
      room.freed(this);
    }
  }

  /** Makes one with 100 slots, whose upstreams hold calls that can wait at 32 in flight. */
  Room(boolean fair, UnaryOperator<BulkheadBuilder> settings) {
    quotas = new Quotas(null, "test-model", clock, () -> 100);
    Limits limits = settings.apply(LlmBulkhead.builder("test-model", 100)).build().limits();
    ledger = new Ledger(limits, new Providers(quotas, new Router("test-model", clock, null)));
    room = new WaitingRoom(ledger, fair);
  }

  static Room fair(UnaryOperator<BulkheadBuilder> settings) {
    return new Room(true, settings);
  }

  /** Returns a call of the first class. */
  Call call(String tenant, long tokens) {
    return call(0, tenant, tokens);
  }

  Call call(int classIndex, String tenant, long tokens) {
    return new Call(ledger.accounts().get(classIndex), tenant, tokens);
  }

  void pause(String upstream) {
    quotas.relayed(upstream, Nanos.MINUTE);
  }

  void resume(String upstream) {
    quotas.relayed(upstream, 0);
  }

  /** Returns the waiter that may start now, if any. */
  Call next() {
    return callOf(room.next());
  }

  Call startNext() {
    Call next = next();
    room.start(next.waiter);
    return next;
  }

  /** Starts and ends so many waiters, one at a time, and returns their tenants. */
  String serve(int calls) {
    var tenants = new StringBuilder();
    for (int i = 0; i < calls; i++) {
      Call next = startNext();
      tenants.append(next.tenantName());
      next.end();
    }
    return tenants.toString();
  }

  Call displacedBy(Call newcomer) {
    return callOf(room.displacedBy(newcomer));
  }

  private static Call callOf(Waiter waiter) {
    return waiter == null ? null : (Call) waiter.claim;
  }
}
