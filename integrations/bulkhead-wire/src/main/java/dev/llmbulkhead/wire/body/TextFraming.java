package dev.llmbulkhead.wire.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skimmer;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * Finds the JSON in server-sent events, or in bare text: one object, an array of them, or one a
 * line. Each line is judged by how it starts, since Gemini may end its events with a bare error. No
 * line is ever held, and a bad one costs only its own event.
 */
final class TextFraming implements Layer {
  private static final String DONE = "[DONE]";
  private static final String ERROR = "error";
  private static final byte[] NEWLINE = {'\n'};
  private static final int MAX_HEAD = 8;
  private static final VarHandle EIGHT_BYTES =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());

  private enum State {
    FIELD_NAME,
    EVENT_NAME,
    DATA_START,
    DATA,
    BARE_JSON,
    IGNORED
  }

  private final Selection selection;
  private final BodyListener listener;
  private final StringBuilder head = new StringBuilder();
  private Skimmer json;
  private State state = State.FIELD_NAME;
  private boolean afterCarriageReturn;
  private boolean errorEvent;
  private boolean atStart = true;

  TextFraming(Selection selection, BodyListener listener) {
    this.selection = selection;
    this.listener = listener;
    this.json = newSkimmer();
  }

  @Override
  public void accept(byte[] bytes, int from, int to) {
    int at = from;
    while (at < to) {
      byte b = bytes[at];
      boolean endsCrLf = afterCarriageReturn && b == '\n';
      afterCarriageReturn = b == '\r';
      if (endsLine(b)) {
        if (!endsCrLf) {
          endLine();
        }
        at++;
      } else if (b == '{' && head.isEmpty() && state == State.DATA_START) {
        state = State.DATA;
      } else if (b == '{' && head.isEmpty() && state == State.FIELD_NAME) {
        state = State.BARE_JSON;
        at = atStart ? skipWholeReply(bytes, at, to) : at;
      } else if (state == State.FIELD_NAME
          || state == State.EVENT_NAME
          || state == State.DATA_START) {
        readHead((char) (b & 0xFF));
        at++;
      } else {
        int start = at;
        at = endOfLine(bytes, at, to);
        if (state != State.IGNORED) {
          json.accept(bytes, start, at);
        }
      }
    }
  }

  /** A plain reply often comes in one piece, but on many lines. */
  private int skipWholeReply(byte[] bytes, int from, int to) {
    int end = to;
    while (endsLine(bytes[end - 1])) {
      end--;
    }
    return json.acceptWhole(bytes, from, end) ? end : from;
  }

  private static int endOfLine(byte[] bytes, int from, int to) {
    int at = from;
    while (at + Long.BYTES <= to && !mayEndLine((long) EIGHT_BYTES.get(bytes, at))) {
      at += Long.BYTES;
    }
    while (at < to && !endsLine(bytes[at])) {
      at++;
    }
    return at;
  }

  /** Says whether any of eight bytes is below 0x0E, as both ends of a line are. */
  private static boolean mayEndLine(long bytes) {
    return ((bytes - 0x0E0E0E0E0E0E0E0EL) & ~bytes & 0x8080808080808080L) != 0;
  }

  void event(String name, String data) {
    atStart = false;
    errorEvent = name.strip().equals(ERROR);
    if (data.strip().equals(DONE)) {
      listener.done();
    } else {
      byte[] bytes = data.getBytes(UTF_8);
      json.accept(bytes, 0, bytes.length);
      json.accept(NEWLINE, 0, 1);
    }
    endEvent();
  }

  /** Ends the last line and event of a body that did not. */
  void flush() {
    endLine();
    endEvent();
  }

  /** Reads one of the first few bytes of a field's name or value, which say what the line is. */
  private void readHead(char c) {
    boolean byteOrderMark = atStart && (c == 0xEF || c == 0xBB || c == 0xBF);
    if (c == ' ' || c == '\t' || byteOrderMark) {
      if (head.isEmpty() || state == State.EVENT_NAME) {
        return;
      }
    }
    if (state == State.FIELD_NAME && c == ':') {
      state = is("data") ? State.DATA_START : is("event") ? State.EVENT_NAME : State.IGNORED;
      atStart &= state == State.IGNORED;
      head.setLength(0);
      return;
    }
    head.append(c);
    if (state == State.FIELD_NAME && (is("{") || is("["))) {
      beginJson(State.BARE_JSON);
    } else if (state == State.DATA_START && is(DONE)) {
      listener.done();
      state = State.IGNORED;
    } else if (state == State.DATA_START && c != DONE.charAt(head.length() - 1)) {
      beginJson(State.DATA);
    } else if (head.length() > MAX_HEAD) {
      state = State.IGNORED;
    }
  }

  private void beginJson(State kind) {
    state = kind;
    json.accept(head.toString().getBytes(ISO_8859_1), 0, head.length());
  }

  private void endLine() {
    if (state == State.DATA_START) {
      beginJson(State.DATA);
    }
    if (state == State.DATA || state == State.BARE_JSON) {
      json.accept(NEWLINE, 0, 1);
      if (json.isBroken()) {
        restart();
      }
    } else if (state == State.EVENT_NAME) {
      errorEvent = is(ERROR);
    } else if (state == State.FIELD_NAME && head.isEmpty()) {
      endEvent();
    }
    head.setLength(0);
    state = state == State.BARE_JSON && json.isOpen() ? State.BARE_JSON : State.FIELD_NAME;
  }

  private void endEvent() {
    if (json.isOpen() || json.isBroken()) {
      restart();
    }
    if (errorEvent) {
      errorEvent = false;
      listener.errorEvent(ERROR);
    }
  }

  private void restart() {
    atStart = false;
    json = newSkimmer();
  }

  private Skimmer newSkimmer() {
    return new Skimmer(
        selection,
        skim -> {
          listener.object(skim, atStart && !skim.listed());
          atStart = false;
        });
  }

  private boolean is(String word) {
    return word.contentEquals(head);
  }

  private static boolean endsLine(byte b) {
    return b == '\n' || b == '\r';
  }
}
