package dev.llmbulkhead.clients;

import dev.llmbulkhead.clients.Ask.Round;
import dev.llmbulkhead.http.HttpBulkhead;
import java.net.URI;

/** A real client, protected, and used as its own manual says: by blocking, or not. */
abstract class Client {
  /** What a client is made from. */
  record Setup(HttpBulkhead bulkhead, URI provider, String key, int retries, boolean async) {}

  final boolean async;

  Client(Setup setup) {
    this.async = setup.async();
  }

  /** Makes a call from this thread. A stream ends {@code answer} before it is closed. */
  abstract void call(Ask ask, Answer answer) throws Exception;

  /** Asks the provider for something that generates nothing, with these headers. */
  abstract void listModels(Ask ask) throws Exception;

  abstract void close() throws Exception;

  /** Returns whether the client tries a failed plain call again by itself. */
  boolean retries() {
    return true;
  }

  /** Returns how many events of a stream the client keeps back until the next has come. */
  int eventsHeldBack() {
    return 0;
  }

  /** Returns another short-lived credential of one account, as a refresh gives. */
  String freshToken() {
    return Tokens.freshFor("application");
  }

  /** Runs a tool loop, whose second round starts wherever the first one ends. */
  void toolLoop(Ask ask, Answer answer) {
    var first = new Answer();
    var _ =
        first.text.whenComplete(
            (_, failure) -> {
              if (failure == null) {
                ask(ask.in(Round.BRINGS_RESULT), answer);
              } else {
                answer.end(failure);
              }
            });
    ask(ask.in(Round.OFFERS_TOOL), first);
  }

  final void ask(Ask ask, Answer answer) {
    try {
      call(ask, answer);
    } catch (Throwable thrown) {
      answer.end(thrown);
    }
    answer.returned.complete(true);
  }
}
