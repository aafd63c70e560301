package dev.llmbulkhead.anthropic;

import com.anthropic.core.http.HttpRequest;
import com.anthropic.core.http.HttpRequestBody;
import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;

/** What differs in version 2 of the SDK, which Spring AI brings. */
final class SdkVersion {
  private static final Method BODY = bodyGetter();

  /** Version 3 changed a request's body from nullable to optional. */
  static final boolean BEFORE_3 = BODY.getReturnType() == HttpRequestBody.class;

  private SdkVersion() {}

  static @Nullable HttpRequestBody bodyOf(HttpRequest request) {
    try {
      return BEFORE_3 ? (HttpRequestBody) BODY.invoke(request) : request.body().orElse(null);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("The getter is public, and throws nothing", e);
    }
  }

  private static Method bodyGetter() {
    try {
      return HttpRequest.class.getMethod("body");
    } catch (NoSuchMethodException e) {
      throw new IllegalStateException("bulkhead-anthropic does not support this anthropic-java", e);
    }
  }
}
