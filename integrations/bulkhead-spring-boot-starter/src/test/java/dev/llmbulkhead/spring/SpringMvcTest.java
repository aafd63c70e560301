package dev.llmbulkhead.spring;

class SpringMvcTest extends InShop implements RefusalReplies {
  @Override
  public Running shop() {
    return SHOP;
  }
}
