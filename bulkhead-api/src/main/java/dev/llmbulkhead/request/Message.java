package dev.llmbulkhead.request;

import static java.util.Objects.requireNonNull;

import java.util.List;

/**
 * One turn of a conversation.
 *
 * @param role who speaks
 * @param blocks what is said
 * @param name the speaker's name, where the provider takes one; otherwise empty
 */
public record Message(Role role, List<Block> blocks, String name) {
  /** Who speaks in a message. */
  public enum Role {
    /** Instructions from the platform. */
    SYSTEM,
    /** Instructions from the application. */
    DEVELOPER,
    /** The person or program that asks. */
    USER,
    /** The model. */
    ASSISTANT,
    /** A tool that the model called. */
    TOOL
  }

  /** Copies the blocks. */
  public Message {
    requireNonNull(role, "role");
    blocks = List.copyOf(blocks);
    requireNonNull(name, "name");
  }

  /** Creates a message with no speaker's name. */
  public Message(Role role, List<Block> blocks) {
    this(role, blocks, "");
  }

  /** Returns a message of text alone. */
  public static Message of(Role role, String text) {
    return new Message(role, List.of(new Block.Text(text)));
  }

  /** Returns a message of these blocks. */
  public static Message of(Role role, Block... blocks) {
    return new Message(role, List.of(blocks));
  }

  /** Returns a copy that names its speaker. */
  public Message withName(String name) {
    return new Message(role, blocks, name);
  }

  /** Returns the {@linkplain Block#textLength() text length} of the blocks. */
  public long textLength() {
    return Block.textLength(blocks);
  }

  @Override
  public String toString() {
    return role + blocks.toString();
  }
}
