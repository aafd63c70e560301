package dev.llmbulkhead.wire.json;

import tools.jackson.core.JsonParser;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.TokenStreamFactory;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.util.BufferRecycler;
import tools.jackson.core.util.RecyclerPool;

/**
 * Makes the parsers of requests. Jackson gathers a string that passes its text buffer in segments,
 * and allocates four times its length to join them, so long bodies share a few long buffers.
 */
final class RequestParsers {
  static final int MAX_DEPTH = 10_000;

  /** Jackson's own buffers grow to this, and are then reused. */
  private static final int USUAL_BUFFER_CHARS = 64 << 10;

  private static final int LONG_BUFFER_CHARS = 256 << 10;

  private static final JsonFactory USUAL =
      JsonFactory.builder()
          .disable(TokenStreamFactory.Feature.CHARSET_DETECTION)
          .streamReadConstraints(StreamReadConstraints.builder().maxNestingDepth(MAX_DEPTH).build())
          .build();
  private static final JsonFactory LONG = USUAL.rebuild().recyclerPool(new LongBuffers()).build();

  private RequestParsers() {}

  /** Returns a parser that is fed bytes. Closing it gives its buffers back. */
  static JsonParser forLength(long declaredBytes) {
    return factoryFor(declaredBytes).createNonBlockingByteArrayParser(ObjectReadContext.empty());
  }

  /** Returns a parser of a whole body. */
  static JsonParser of(byte[] bytes, int from, int to) {
    return factoryFor(to - from).createParser(ObjectReadContext.empty(), bytes, from, to - from);
  }

  private static JsonFactory factoryFor(long bytes) {
    return bytes > USUAL_BUFFER_CHARS ? LONG : USUAL;
  }

  private static final class LongBuffers extends RecyclerPool.BoundedPoolBase<BufferRecycler> {
    private static final long serialVersionUID = 1;

    LongBuffers() {
      super(Math.clamp(2L * Runtime.getRuntime().availableProcessors(), 2, 16));
    }

    @Override
    public BufferRecycler createPooled() {
      return new BufferRecycler() {
        @Override
        protected int charBufferLength(int kind) {
          return kind == CHAR_TEXT_BUFFER ? LONG_BUFFER_CHARS : super.charBufferLength(kind);
        }
      };
    }
  }
}
