import org.jspecify.annotations.NullMarked;

/** The estimator that calibrates itself on real usage. */
@NullMarked
module dev.llmbulkhead.adaptive {
  requires com.github.benmanes.caffeine;
  requires dev.llmbulkhead;
  requires static org.jspecify;

  provides dev.llmbulkhead.spi.AdaptiveProvider with
      dev.llmbulkhead.adaptive.Adaptives;
}
