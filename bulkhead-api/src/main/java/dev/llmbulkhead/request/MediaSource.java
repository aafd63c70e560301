package dev.llmbulkhead.request;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** The data of an {@linkplain Block.Opaque opaque block}, or where the provider finds it. */
public sealed interface MediaSource {
  /** Returns media at a URL. A {@code data:} URL is taken as {@linkplain #base64 inline data}. */
  static MediaSource url(String url) {
    return url.regionMatches(true, 0, "data:", 0, 5) ? new Encoded(url) : new Reference(url);
  }

  /** Returns media that was uploaded to the provider under this id. */
  static MediaSource id(String id) {
    return new Reference(id);
  }

  /** Returns inline media in base64 of either alphabet, bare or as a {@code data:} URL. */
  static MediaSource base64(String data) {
    return new Encoded(data);
  }

  /** Returns inline media. The bytes are copied. */
  static MediaSource bytes(byte[] data) {
    return new Bytes(data.clone());
  }

  /**
   * Media that the provider fetches or already has.
   *
   * @param location a URL or an id
   */
  record Reference(String location) implements MediaSource {
    /** Checks that the location is present. */
    public Reference {
      requireNonNull(location, "location");
    }

    @Override
    public String toString() {
      return "Reference[" + location.length() + " chars]";
    }
  }

  /**
   * Inline media in base64.
   *
   * @param data bare base64 or a whole {@code data:} URL
   */
  record Encoded(String data) implements MediaSource {
    /** Checks that the data is present. */
    public Encoded {
      requireNonNull(data, "data");
    }

    @Override
    public String toString() {
      return "Encoded[" + data.length() + " chars]";
    }
  }

  /** Inline media as bytes. */
  final class Bytes implements MediaSource {
    private final byte[] data;

    private Bytes(byte[] data) {
      this.data = data;
    }

    /** Returns a new read-only view of the bytes. */
    public ByteBuffer data() {
      return ByteBuffer.wrap(data).asReadOnlyBuffer();
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Bytes bytes && Arrays.equals(data, bytes.data);
    }

    @Override
    public int hashCode() {
      return Arrays.hashCode(data);
    }

    @Override
    public String toString() {
      return "Bytes[" + data.length + "]";
    }
  }
}
