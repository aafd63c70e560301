package dev.llmbulkhead.simulator;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.llmbulkhead.simulator.ReceivedCall.Outcome;
import dev.llmbulkhead.simulator.http.Response;
import dev.llmbulkhead.simulator.quota.Demand;
import dev.llmbulkhead.simulator.quota.QuotaJudge;
import dev.llmbulkhead.simulator.quota.Verdict;
import dev.llmbulkhead.simulator.wire.Answer;
import dev.llmbulkhead.simulator.wire.Errors;
import dev.llmbulkhead.simulator.wire.Json;
import dev.llmbulkhead.simulator.wire.Prompt;
import dev.llmbulkhead.simulator.wire.Protocol;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** One call's path through the provider: decide what it gets, then send that. */
final class Exchange {
  /** A plain reply is produced in steps of this many tokens, so that it feels changes of load. */
  private static final int TOKENS_PER_STEP = 32;

  private sealed interface Plan {}

  private record Fixed(int status, String body) implements Plan {}

  private record Generated(Protocol protocol, Answer answer) implements Plan {}

  private final Model model;
  private final Traffic traffic;
  private final @Nullable QuotaJudge judge;
  private final ReceivedCall call;
  private final Response response;
  private final Map<String, String> headers = new LinkedHashMap<>();
  private Verdict.@Nullable Accepted charge;
  private long due = System.nanoTime();

  Exchange(
      Model model,
      Traffic traffic,
      @Nullable QuotaJudge judge,
      ReceivedCall call,
      Response response) {
    this.model = model;
    this.traffic = traffic;
    this.judge = judge;
    this.call = call;
    this.response = response;
  }

  void answer(Reply reply) throws IOException, InterruptedException {
    try {
      call.holdAt(reply.holdAt);
      Plan plan = plan(reply);
      headers.putAll(reply.headers);
      traffic.record(call);
      if (reply.dropAt == Reply.BEFORE_HEADERS) {
        call.pass(Reply.BEFORE_HEADERS);
        drop();
        return;
      }
      switch (plan) {
        case Fixed(int status, String body) -> sendWhole(status, body, reply);
        case Generated(Protocol.Generating protocol, Answer answer)
            when answer.prompt().streamed() ->
            stream(protocol, answer, reply);
        case Generated(Protocol protocol, Answer answer) -> {
          think(model.nanosToRead(answer.inputTokens(), traffic.inFlight()));
          for (int left = answer.outputTokens(); left > 0; left -= TOKENS_PER_STEP) {
            produce(Math.min(left, TOKENS_PER_STEP));
          }
          sendWhole(200, protocol.whole(answer), reply);
        }
      }
    } finally {
      end(call.cutOff(), 0);
    }
  }

  private Plan plan(Reply reply) {
    String path = call.target().getPath();
    if (reply.body != null) {
      return new Fixed(reply.status, reply.body);
    }
    Protocol protocol = Protocol.at(path).orElse(null);
    if (reply.status != 200) {
      String message = "The provider was told to answer " + reply.status + ".";
      return new Fixed(
          reply.status,
          protocol == null
              ? Errors.openAi("server_error", null, message)
              : protocol.error(reply.status, message));
    }
    try {
      var body = Json.parse(call.body());
      return protocol == null || !call.method().equals("POST")
          ? generatingNothing(path, new Prompt(body))
          : admit(protocol, model.answer(call, protocol, protocol.read(body), reply));
    } catch (JacksonException _) {
      String message = "The request's body is not valid JSON.";
      return new Fixed(400, Errors.openAi("invalid_request_error", null, message));
    }
  }

  private Plan generatingNothing(String path, Prompt prompt) {
    return switch (path.substring(path.lastIndexOf('/') + 1)) {
      case "count_tokens" -> new Fixed(200, "{\"input_tokens\":" + model.inputTokens(prompt) + "}");
      case "count-tokens" -> new Fixed(200, "{\"inputTokens\":" + model.inputTokens(prompt) + "}");
      case "models" -> new Fixed(200, "{\"object\":\"list\",\"data\":[],\"has_more\":false}");
      default -> new Fixed(404, Errors.openAi("invalid_request_error", null, "No such endpoint."));
    };
  }

  private Plan admit(Protocol protocol, Answer answer) {
    int cap = answer.prompt().cap();
    long tokens = (long) answer.inputTokens() + (cap > 0 ? cap : answer.outputTokens());
    int characters = answer.prompt().texts().stream().mapToInt(String::length).sum();
    // One step, so that a call which either limit refuses is never counted as load.
    synchronized (traffic) {
      if (!traffic.hasRoomFor(tokens)) {
        return new Fixed(429, protocol.error(429, "Too many calls are in progress."));
      }
      if (judge != null) {
        Verdict verdict = judge.arrive(Demand.of(characters, answer.inputTokens(), cap));
        headers.putAll(verdict.headers());
        switch (verdict) {
          case Verdict.Refused refused -> {
            return new Fixed(refused.status(), refused.body());
          }
          case Verdict.Accepted accepted -> charge = accepted;
        }
      }
      traffic.start(call, tokens);
    }
    call.counted(answer.inputTokens());
    return new Generated(protocol, answer);
  }

  private void sendWhole(int status, String body, Reply reply)
      throws IOException, InterruptedException {
    boolean heldHalfway = status == 200 && reply.holdAt >= 0 && reply.holdAt != Reply.NEVER;
    if (heldHalfway) {
      call.pass(Reply.BEFORE_HEADERS);
      response.sendHalf(headers, body);
      call.pass(Reply.NEVER - 1);
      end(Outcome.SERVED, status);
      response.sendRest(body);
      return;
    }
    call.pass(Reply.NEVER - 1);
    if (reply.dropAt != Reply.NEVER) {
      response.sendHalf(headers, body);
      drop();
      return;
    }
    end(status == 200 ? Outcome.SERVED : Outcome.REFUSED, status);
    response.send(status, headers, body);
  }

  private void stream(Protocol.Generating protocol, Answer answer, Reply reply)
      throws IOException, InterruptedException {
    think(model.nanosToRead(answer.inputTokens(), traffic.inFlight()));
    call.pass(Reply.BEFORE_HEADERS);
    response.startStream(headers, protocol.streamType());
    if (reply.failsAtOnce) {
      end(Outcome.REFUSED, 200);
      response.endStream(protocol.encode(protocol.errorEvent("The provider was told to fail.")));
      return;
    }
    if (reply.dropAt == Reply.BEFORE_EVENTS) {
      drop();
      return;
    }
    response.sendChunk(protocol.encode(protocol.opening(answer)));
    int chunks = Math.min(answer.outputTokens(), reply.dropAt);
    for (int sent = 0; sent < chunks; sent++) {
      call.pass(sent);
      produce(1);
      response.sendChunk(protocol.encode(protocol.delta(answer, answer.pieces().get(sent))));
    }
    call.pass(chunks);
    if (reply.dropAt != Reply.NEVER) {
      drop();
      return;
    }
    end(Outcome.SERVED, 200);
    response.endStream(protocol.encode(protocol.closing(answer)));
  }

  private void produce(int tokens) throws InterruptedException {
    think(model.nanosToWrite(tokens, traffic.inFlight()));
    call.produced(tokens);
    if (charge != null) {
      charge.produce(tokens);
    }
  }

  /** Sleeps to a running deadline, so that the lateness of many short sleeps does not add up. */
  private void think(long nanos) throws InterruptedException {
    due += nanos;
    NANOSECONDS.sleep(due - System.nanoTime());
  }

  private void drop() {
    end(Outcome.DROPPED, 0);
    response.drop();
  }

  private void end(Outcome outcome, int status) {
    if (charge != null) {
      charge.finish();
    }
    traffic.end(call, outcome, status);
  }
}
