package dev.llmbulkhead.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.usage.Account;
import org.junit.jupiter.api.Test;

class AccountCopiesTest {
  private final AccountCopies copies = new AccountCopies();

  private void hear(long generation, String tenant, String stored) {
    var news = new Packer().time(generation).time(0).code(0).text("");
    copies.read(Packer.wrap(news.text(":t:" + tenant).text(stored).bytes()));
  }

  @Test
  void whenMemoryIsFullTheAccountUnusedForLongestGoes() {
    String large = "x".repeat((int) (AccountCopies.MOST_BYTES / 32));
    for (int i = 0; i < 40; i++) {
      hear(1, "busy", "small");
      hear(1, "t" + i, large);
    }

    hear(2, "other", "");

    assertThat(copies.lost(Account.tenant("busy"))).hasSize(5);
    assertThat(copies.lost(Account.tenant("t8"))).isEmpty();
    assertThat(copies.lost(Account.tenant("t9")).length).isEqualTo(large.length());
  }
}
