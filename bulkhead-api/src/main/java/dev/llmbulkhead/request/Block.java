package dev.llmbulkhead.request;

import static java.util.Objects.requireNonNull;

import dev.llmbulkhead.spi.Checks;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** One piece of a message's content. */
public sealed interface Block {
  /** Returns a block of text. */
  static Text text(String text) {
    return new Text(text);
  }

  /** Returns a call that the model made to a tool, with its arguments as JSON text. */
  static ToolCall toolCall(String id, String name, String arguments) {
    return new ToolCall(id, name, arguments);
  }

  /** Returns the text that a tool gave back for the call with this id. */
  static ToolResult toolResult(String callId, String text) {
    return new ToolResult(callId, "", List.of(new Text(text)));
  }

  /** Returns an image. */
  static Opaque image(MediaSource source) {
    return opaque(Opaque.IMAGE, source);
  }

  /** Returns a recording. */
  static Opaque audio(MediaSource source) {
    return opaque(Opaque.AUDIO, source);
  }

  /** Returns a film. */
  static Opaque video(MediaSource source) {
    return opaque(Opaque.VIDEO, source);
  }

  /** Returns a document, such as a PDF. Plain text is better given as {@link #text}. */
  static Opaque document(MediaSource source) {
    return opaque(Opaque.DOCUMENT, source);
  }

  /** Returns content of any type that is not text. */
  static Opaque opaque(String type, MediaSource source) {
    return new Opaque(type, requireNonNull(source, "source"), null);
  }

  /**
   * Returns content known only by its type. Nothing tells it from other such content, so a request
   * that holds it is never deduplicated by the default key.
   */
  static Opaque opaque(String type) {
    return new Opaque(type, null, null);
  }

  /** Returns the total {@linkplain #textLength() text length} of these blocks. */
  static long textLength(List<? extends Block> blocks) {
    long length = 0;
    for (int i = 0; i < blocks.size(); i++) {
      length += blocks.get(i).textLength();
    }
    return length;
  }

  /** Returns how many {@code char}s of text the model reads here. Media and ids count as none. */
  long textLength();

  /**
   * Text of any kind.
   *
   * @param text prose, code or data
   */
  record Text(String text) implements Block {
    /** Checks that the text is present. */
    public Text {
      requireNonNull(text, "text");
    }

    @Override
    public long textLength() {
      return text.length();
    }

    @Override
    public String toString() {
      return "Text[" + text.length() + " chars]";
    }
  }

  /**
   * A call that the model made to a tool.
   *
   * @param id what the result refers to; empty if the provider has no ids
   * @param name the tool's name
   * @param arguments JSON text, or free text for a tool that takes it
   */
  record ToolCall(String id, String name, String arguments) implements Block {
    /** Checks that every part is present. */
    public ToolCall {
      requireNonNull(id, "id");
      requireNonNull(name, "name");
      requireNonNull(arguments, "arguments");
    }

    @Override
    public long textLength() {
      return (long) name.length() + arguments.length();
    }

    @Override
    public String toString() {
      return "ToolCall[" + textLength() + " chars]";
    }
  }

  /**
   * What a tool gave back.
   *
   * @param callId the id of the call; empty if the provider has no ids
   * @param name the tool's name; empty if the provider does not repeat it
   * @param content text and media
   */
  record ToolResult(String callId, String name, List<Block> content) implements Block {
    private static final int MAX_DEPTH = 32;

    /**
     * Copies the content.
     *
     * @throws IllegalArgumentException if results are nested more than 32 deep
     */
    public ToolResult {
      requireNonNull(callId, "callId");
      requireNonNull(name, "name");
      content = List.copyOf(content);
      checkDepth(content, 1);
    }

    private static void checkDepth(List<Block> content, int depth) {
      if (depth > MAX_DEPTH) {
        throw Checks.invalid("the nesting of tool results", depth, "at most " + MAX_DEPTH);
      }
      for (Block block : content) {
        if (block instanceof ToolResult inner) {
          checkDepth(inner.content, depth + 1);
        }
      }
    }

    @Override
    public long textLength() {
      return name.length() + Block.textLength(content);
    }

    @Override
    public String toString() {
      return "ToolResult" + content;
    }
  }

  /**
   * Content that is not text, and is never counted as text.
   *
   * @param type one of the constants here, or any other name; kept in lower case
   * @param source the data or where it is; null if not known
   * @param size what the provider's price depends on; null to read it from inline data
   * @param detail the resolution asked for, in the provider's words ({@code low}, {@code high},
   *     {@code MEDIA_RESOLUTION_LOW}); kept in lower case; empty for the provider's default
   */
  record Opaque(String type, @Nullable MediaSource source, @Nullable MediaSize size, String detail)
      implements Block {
    /** The type of a picture. */
    public static final String IMAGE = "image";

    /** The type of a recording. */
    public static final String AUDIO = "audio";

    /** The type of a film. */
    public static final String VIDEO = "video";

    /** The type of a PDF or other file. */
    public static final String DOCUMENT = "document";

    /** The type of a proof that comes with readable reasoning. It costs nothing. */
    public static final String SIGNATURE = "signature";

    /** The type of text that the provider encrypted, and will decrypt and read. */
    public static final String ENCRYPTED = "encrypted";

    /** The {@link #detail} of a document whose text the model gets, and no picture of its pages. */
    public static final String TEXT_ONLY = "text";

    /** Checks that the type is not blank. */
    public Opaque {
      type = Checks.notBlank("type", type).toLowerCase(Locale.ROOT);
      detail = requireNonNull(detail, "detail").toLowerCase(Locale.ROOT);
    }

    /** Creates a block at the provider's default resolution. */
    public Opaque(String type, @Nullable MediaSource source, @Nullable MediaSize size) {
      this(type, source, size, "");
    }

    /** Returns a copy of known size. */
    public Opaque withSize(MediaSize size) {
      return new Opaque(type, source, requireNonNull(size, "size"), detail);
    }

    /** Returns a copy that asks for this resolution. */
    public Opaque withDetail(String detail) {
      return new Opaque(type, source, size, detail);
    }

    @Override
    public long textLength() {
      return 0;
    }

    @Override
    public String toString() {
      return "Opaque[" + type + (size == null ? "" : ", " + size) + "]";
    }
  }
}
