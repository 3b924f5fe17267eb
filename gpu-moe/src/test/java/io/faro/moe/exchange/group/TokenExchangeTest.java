package io.faro.moe.exchange.group;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class TokenExchangeTest {
  @Test
  void ranksGetOneTokenWhichWhatTheySayDoesNotShow() throws IOException {
    TokenExchange first = new TokenExchange();
    TokenExchange second = new TokenExchange();
    List<String> keys = List.of(first.publicKey(), second.publicKey());
    List<String> said = new ArrayList<>();
    ExchangeOptions.AllGather gather =
        text -> {
          said.add(text);
          return said;
        };
    String token = first.token(gather, 0, keys);
    assertThat(second.token(gather, 1, keys)).isEqualTo(token);
    assertThat(said).noneMatch(text -> text.contains(token));
    assertThat(new TokenExchange().token(gather, 1, keys)).isNotEqualTo(token);
  }
}
