package dev.llmbulkhead.core;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Calls to a fair bulkhead, made and ended by hand on one thread. */
final class FairTraffic {
  final SimulatedTime time = new SimulatedTime();
  final LlmBulkhead bulkhead;
  final List<Job> waiting = new ArrayList<>();
  final List<Job> running = new ArrayList<>();

  /** Every job that has started, in that order. */
  final List<Job> started = new ArrayList<>();

  /** The calls that are first in, first out among themselves. */
  record FlowId(String admissionClass, String tenant, Priority priority) {}

  final class Job {
    final FlowId flow;
    final long size;
    private final CompletableFuture<Admission> admission;

    private Job(CallOptions options, long size) {
      this.flow =
          new FlowId(
              options.admissionClass().orElse(""), options.tenant().orElse(""), options.priority());
      this.size = size;
      waiting.add(this);
      admission =
          bulkhead.acquireAsync(Fixtures.REQUEST, options.withReservation(Reservation.of(size, 0)));
      var _ =
          admission.whenComplete(
              (verdict, _) -> {
                waiting.remove(this);
                if (verdict instanceof Permit) {
                  running.add(this);
                  started.add(this);
                }
              });
    }

    boolean isWaiting() {
      time.runDue();
      return !admission.isDone();
    }

    boolean isRunning() {
      time.runDue();
      return running.contains(this);
    }

    Rejection rejection() {
      time.runDue();
      return Fixtures.rejection(admission.getNow(null));
    }

    Permit permit() {
      time.runDue();
      return admission.resultNow().orElseThrow();
    }

    void finish() {
      finishUsing(size);
    }

    void finishUsing(long tokens) {
      Permit permit = permit();
      running.remove(this);
      permit.release(TokenUsage.of(tokens, 0));
      time.runDue();
    }

    void cancel() {
      admission.cancel(false);
      time.runDue();
    }
  }

  FairTraffic(int slots, UnaryOperator<BulkheadBuilder> settings) {
    bulkhead = settings.apply(Fixtures.builder(slots, time).fairQueue(10_000)).build();
  }

  static CallOptions tenant(String tenant) {
    return CallOptions.defaults().withTenant(tenant);
  }

  static CallOptions in(String admissionClass) {
    return CallOptions.defaults().withClass(admissionClass);
  }

  Job send(CallOptions options, long size) {
    var job = new Job(options, size);
    time.runDue();
    return job;
  }

  List<Job> send(int count, CallOptions options, long size) {
    return Stream.generate(() -> send(options, size)).limit(count).toList();
  }

  /** Finishes the oldest running call this many times, and returns the jobs that this started. */
  List<Job> serve(int times) {
    int before = started.size();
    for (int i = 0; i < times; i++) {
      running.getFirst().finish();
    }
    return List.copyOf(started.subList(before, started.size()));
  }

  /** Returns the first waiter of each flow. */
  Collection<Job> heads() {
    var heads = new LinkedHashMap<FlowId, Job>();
    waiting.forEach(job -> heads.putIfAbsent(job.flow, job));
    return heads.values();
  }

  void change(UnaryOperator<Limits> edit) {
    bulkhead.applyLimits(edit.apply(bulkhead.limits().nextRevision()));
    time.runDue();
  }
}
