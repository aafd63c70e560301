import org.jspecify.annotations.NullMarked;

/** The bulkhead itself. It exports nothing: users name only the API. */
@NullMarked
module dev.llmbulkhead.core {
  requires dev.llmbulkhead;
  requires static org.jspecify;
}
