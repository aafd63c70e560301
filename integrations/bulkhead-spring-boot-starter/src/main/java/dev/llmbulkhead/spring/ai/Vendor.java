package dev.llmbulkhead.spring.ai;

import dev.llmbulkhead.http.HttpBulkhead;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.ai.chat.prompt.ChatOptions;

/** One of Spring AI's modules that call through a vendor's SDK. */
public sealed interface Vendor permits OpenAiVendor, AnthropicVendor {
  /** Returns the vendors whose modules the application has. */
  static List<Vendor> present() {
    return PresentVendors.ALL;
  }

  /** Returns the vendor that can protect {@code model}, if it is a model at all. */
  static Optional<Vendor> of(Object model) {
    return present().stream().filter(vendor -> vendor.canProtect(model)).findFirst();
  }

  /** Returns whether {@code model} is one of this vendor's, and its calls count tokens. */
  boolean canProtect(Object model);

  /** Sends the calls of such a model where {@code routes} says. */
  void protect(Object model, HttpBulkhead routes);

  /** Returns options that also send these headers, or the given ones if they are another's. */
  ChatOptions withHeaders(ChatOptions options, Map<String, String> headers);
}
