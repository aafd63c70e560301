package dev.llmbulkhead.http.sdk;

import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleDescriptor.Version;
import java.lang.reflect.Field;
import java.lang.reflect.InaccessibleObjectException;
import java.util.Objects;
import java.util.Optional;

/**
 * The release of an SDK that the application has.
 *
 * @param name the SDK's name, such as {@code openai-java}
 * @param oldest the oldest release that its adapter works with
 * @param options its class of client options
 */
public record SdkRelease(String name, String oldest, Class<?> options) {
  /** Returns whether the release is known to be older than {@code version}. */
  public boolean isBefore(String version) {
    return version().filter(found -> found.compareTo(Version.parse(version)) < 0).isPresent();
  }

  /** Returns the error for a release that lacks something, as {@code cause} shows. */
  public IllegalStateException unsupported(Throwable cause) {
    return new IllegalStateException(needs(), cause);
  }

  /** Fails unless the release is new enough, as far as its jar says. */
  public void require() {
    if (isBefore(oldest)) {
      throw new IllegalStateException(needs());
    }
  }

  /**
   * Returns the transport in some options. The SDKs let it be replaced, but have no getter for it,
   * and building a new one would lose the user's proxy, TLS and pool settings.
   */
  public <T> T transportOf(Object clientOptions, Class<T> type) {
    try {
      Field transport = options.getDeclaredField("originalHttpClient");
      transport.setAccessible(true);
      return type.cast(Objects.requireNonNull(transport.get(clientOptions)));
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    } catch (InaccessibleObjectException e) {
      throw new IllegalStateException(
          "llm-bulkhead needs the transport of this "
              + name
              + " client. Open its packages to dev.llmbulkhead.http with --add-opens.",
          e);
    }
  }

  private String needs() {
    return "llm-bulkhead does not work with this %s%s. The oldest version that works is %s."
        .formatted(name, version().map(found -> " " + found).orElse(""), oldest);
  }

  /** In a jar that bundles the SDK, the manifest is the application's. */
  private Optional<Version> version() {
    Package inJar = options.getPackage();
    if ((name + "-core").equals(inJar.getImplementationTitle())) {
      return Optional.ofNullable(inJar.getImplementationVersion()).map(Version::parse);
    }
    return Optional.ofNullable(options.getModule().getDescriptor())
        .filter(module -> module.name().contains(name.substring(0, name.indexOf('-'))))
        .flatMap(ModuleDescriptor::version);
  }
}
