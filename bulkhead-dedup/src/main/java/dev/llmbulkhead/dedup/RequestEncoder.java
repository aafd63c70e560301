package dev.llmbulkhead.dedup;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSize;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.StateId;
import dev.llmbulkhead.request.ToolDefinition;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes a request in a canonical form from which it could be read back, so that different requests
 * give different bytes: every choice of type has a tag and every sequence a length. Nested
 * parameters go through {@link NestedParams}.
 *
 * <p>A method that returns false has met something that cannot be keyed.
 */
final class RequestEncoder {
  private enum Tag {
    NULL,
    TEXT,
    TOOL_CALL,
    TOOL_RESULT,
    OPAQUE,
    REFERENCE,
    BASE64,
    BYTES,
    PIXELS,
    PLAYING_TIME,
    PAGES,
    MEASURED,
    BOOLEAN,
    BYTE,
    SHORT,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    BIG_INTEGER,
    BIG_DECIMAL,
    ENUM,
    LIST,
    NESTED
  }

  private final Digester out;

  RequestEncoder(Digester out) {
    this.out = out;
  }

  boolean request(LlmRequest request) {
    // Parameters come first: if one cannot be keyed, no prompt has been hashed in vain.
    if (!params(request.params())) {
      return false;
    }
    out.text(request.model().orElse(null));
    out.text(request.responseSchema().orElse(null));
    out.number(request.maxTokens().orElse(-1) + 1);
    out.number(request.choices());
    out.number(request.extraInputTokens());
    out.number(request.references().size());
    for (StateId state : request.references()) {
      constant(state.kind());
      out.text(state.id());
    }
    out.number(request.tools().size());
    for (ToolDefinition tool : request.tools()) {
      out.text(tool.name());
      out.text(tool.description());
      out.text(tool.schema());
      out.number(tool.builtIn() ? 1 : 0);
    }
    out.number(request.messages().size());
    for (Message message : request.messages()) {
      constant(message.role());
      out.text(message.name());
      if (!blocks(message.blocks())) {
        return false;
      }
    }
    return blocks(request.system());
  }

  private boolean blocks(List<Block> blocks) {
    out.number(blocks.size());
    for (int i = 0; i < blocks.size(); i++) {
      if (!block(blocks.get(i))) {
        return false;
      }
    }
    return true;
  }

  private boolean block(Block block) {
    switch (block) {
      case Block.Text(String text) -> tagged(Tag.TEXT, text);
      case Block.ToolCall(String id, String name, String arguments) -> {
        tagged(Tag.TOOL_CALL, id);
        out.text(name);
        out.text(arguments);
      }
      case Block.ToolResult(String callId, String name, List<Block> content) -> {
        tagged(Tag.TOOL_RESULT, callId);
        out.text(name);
        return blocks(content);
      }
      case Block.Opaque(String type, MediaSource source, MediaSize size, String detail) -> {
        if (source == null) {
          return false;
        }
        tagged(Tag.OPAQUE, type);
        out.text(detail);
        size(size);
        source(source);
      }
    }
    return true;
  }

  private void source(MediaSource source) {
    switch (source) {
      case MediaSource.Reference(String location) -> tagged(Tag.REFERENCE, location);
      case MediaSource.Encoded(String data) -> tagged(Tag.BASE64, data);
      case MediaSource.Bytes bytes -> bytes(bytes.data());
    }
  }

  private void size(@Nullable MediaSize size) {
    switch (size) {
      case null -> constant(Tag.NULL);
      case MediaSize.Pixels(int width, int height) -> {
        tagged(Tag.PIXELS, width);
        out.number(height);
      }
      case MediaSize.PlayingTime time -> tagged(Tag.PLAYING_TIME, time.duration().toString());
      case MediaSize.Pages(int count) -> tagged(Tag.PAGES, count);
      case MediaSize.Measured(long bytes, int pages, long letters) -> {
        tagged(Tag.MEASURED, bytes);
        out.number(pages);
        out.number(letters);
      }
    }
  }

  private boolean value(@Nullable Object value) {
    switch (value) {
      case null -> constant(Tag.NULL);
      case String text -> tagged(Tag.TEXT, text);
      case Boolean flag -> tagged(Tag.BOOLEAN, flag ? 1 : 0);
      case Number number -> {
        return number(number);
      }
      case byte[] bytes -> bytes(ByteBuffer.wrap(bytes));
      case Enum<?> constant -> {
        tagged(Tag.ENUM, constant.getDeclaringClass().getName());
        out.text(constant.name());
      }
      case List<?> list when isFlat(list) -> {
        tagged(Tag.LIST, list.size());
        return values(list);
      }
      case List<?> list -> {
        return nested(list);
      }
      case Map<?, ?> map -> {
        return nested(map);
      }
      default -> {
        return false;
      }
    }
    return true;
  }

  private boolean number(Number number) {
    switch (number) {
      case Integer n -> tagged(Tag.INT, n);
      case Double n -> tagged(Tag.DOUBLE, Double.doubleToLongBits(n));
      case Long n -> tagged(Tag.LONG, n);
      case Float n -> tagged(Tag.FLOAT, Float.floatToIntBits(n));
      case Short n -> tagged(Tag.SHORT, n);
      case Byte n -> tagged(Tag.BYTE, n);
      // These two are not final, and a subclass may hold anything.
      case BigInteger n when n.getClass() == BigInteger.class -> {
        constant(Tag.BIG_INTEGER);
        out.bytes(ByteBuffer.wrap(n.toByteArray()));
      }
      case BigDecimal n when n.getClass() == BigDecimal.class ->
          tagged(Tag.BIG_DECIMAL, n.toString());
      default -> {
        return false;
      }
    }
    return true;
  }

  private boolean nested(Object parameter) {
    var leaves = new ArrayList<@Nullable Object>();
    tagged(Tag.NESTED, NestedParams.write(parameter, leaves));
    return values(leaves);
  }

  /** A list of plain values, such as stop sequences, has no keys to sort. */
  private static boolean isFlat(List<?> list) {
    for (Object element : list) {
      if (element instanceof Map<?, ?> || element instanceof List<?>) {
        return false;
      }
    }
    return true;
  }

  private boolean values(List<?> values) {
    for (Object value : values) {
      if (!value(value)) {
        return false;
      }
    }
    return true;
  }

  private boolean params(Map<String, @Nullable Object> params) {
    String[] names = params.keySet().toArray(String[]::new);
    Arrays.sort(names);
    out.number(names.length);
    for (String name : names) {
      out.text(name);
      if (!value(params.get(name))) {
        return false;
      }
    }
    return true;
  }

  private void bytes(ByteBuffer bytes) {
    constant(Tag.BYTES);
    out.bytes(bytes);
  }

  private void tagged(Tag tag, String text) {
    constant(tag);
    out.text(text);
  }

  private void tagged(Tag tag, long number) {
    constant(tag);
    out.number(number);
  }

  @SuppressWarnings("EnumOrdinal") // A key never leaves the process.
  private void constant(Enum<?> constant) {
    out.number(constant.ordinal());
  }
}
