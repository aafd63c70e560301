import org.jspecify.annotations.NullMarked;

/** Helps to test code that uses a bulkhead, with any test framework and without sleeping. */
@NullMarked
module dev.llmbulkhead.test {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead;

  exports dev.llmbulkhead.test;
}
