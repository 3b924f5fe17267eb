package io.faro.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NetworkFilterTest {
  @Test
  void aSubnetHoldsExactlyTheAddressesWithItsPrefix() throws IOException {
    Random random = new Random(2);
    for (int i = 0; i < 2000; i++) {
      int base = random.nextInt();
      int bits = random.nextInt(33);
      int flipped = random.nextInt(32);
      NetworkFilter filter = NetworkFilter.parse(address(base).getHostAddress() + "/" + bits);
      assertThat(filter.matches("eth0", address(base))).isTrue();
      assertThat(filter.matches("eth0", address(base ^ (1 << (31 - flipped)))))
          .isEqualTo(flipped >= bits);
    }
  }

  @Test
  void aNameMatchesItsInterfaceAndNeverIpv6() throws IOException {
    NetworkFilter filter = NetworkFilter.parse("ib0.8001");
    assertThat(filter.matches("ib0.8001", address(5))).isTrue();
    assertThat(filter.matches("ib0", address(5))).isFalse();
    assertThat(filter.matches("ib0.8001", InetAddress.getByAddress(new byte[16]))).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"10.0.0.0/33", "10.0.256.0/8", "10.0/8", "fe80::/64", "eth 0"})
  void refusesWhatIsNeither(String text) {
    assertThatThrownBy(() -> NetworkFilter.parse(text))
        .isInstanceOf(IllegalArgumentException.class);
  }

  private static InetAddress address(int bits) throws IOException {
    return InetAddress.getByAddress(ByteBuffer.allocate(4).putInt(bits).array());
  }
}
