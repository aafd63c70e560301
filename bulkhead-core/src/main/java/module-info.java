import org.jspecify.annotations.NullMarked;

/** The bulkhead's implementation. It exports nothing: the API finds it as a service. */
@NullMarked
module dev.llmbulkhead.core {
  requires static com.google.errorprone.annotations;
  requires static org.jspecify;
  requires dev.llmbulkhead;
  requires dev.llmbulkhead.dedup;

  provides dev.llmbulkhead.spi.BulkheadFactory with
      dev.llmbulkhead.core.CoreFactory;
}
