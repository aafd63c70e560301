package dev.llmbulkhead.core.scope;

/** Whether this JVM loads the classes that use the preview API. */
final class Availability {
  static final boolean AVAILABLE = probe();

  private Availability() {}

  private static boolean probe() {
    try {
      Class.forName(Availability.class.getPackageName() + ".ScopedForks");
      return true;
    } catch (UnsupportedClassVersionError | ClassNotFoundException e) {
      return false;
    }
  }
}
