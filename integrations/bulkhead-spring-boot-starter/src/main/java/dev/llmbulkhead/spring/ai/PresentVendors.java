package dev.llmbulkhead.spring.ai;

import java.util.ArrayList;
import java.util.List;
import org.springframework.util.ClassUtils;

/** Loads a vendor's class only if what it links to is there. */
final class PresentVendors {
  static final List<Vendor> ALL = find();

  private PresentVendors() {}

  private static List<Vendor> find() {
    List<Vendor> vendors = new ArrayList<>();
    if (isPresent("org.springframework.ai.openai.OpenAiChatModel")) {
      vendors.add(new OpenAiVendor());
    }
    if (isPresent("org.springframework.ai.anthropic.AnthropicChatModel")) {
      vendors.add(new AnthropicVendor());
    }
    return List.copyOf(vendors);
  }

  private static boolean isPresent(String className) {
    return ClassUtils.isPresent(className, PresentVendors.class.getClassLoader());
  }
}
