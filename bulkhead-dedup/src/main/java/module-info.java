import org.jspecify.annotations.NullMarked;

/** Request keys, single flight and share safety, for the core's use alone. */
@NullMarked
module dev.llmbulkhead.dedup {
  requires static org.jspecify;
  requires dev.llmbulkhead;
  requires java.net.http;
  requires tools.jackson.databind;

  exports dev.llmbulkhead.dedup to
      dev.llmbulkhead.core;
}
