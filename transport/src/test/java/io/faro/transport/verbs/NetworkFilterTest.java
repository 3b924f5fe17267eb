package io.faro.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NetworkFilterTest {
  private static LocalAddress on(String link, String address) {
    return new LocalAddress(link, Subnet.literal(address).orElseThrow(), 8);
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 16})
  void aSubnetHoldsExactlyTheAddressesWithItsPrefix(int length) throws IOException {
    Random random = new Random(2);
    for (int i = 0; i < 2000; i++) {
      byte[] bytes = new byte[length];
      random.nextBytes(bytes);
      int bits = random.nextInt(8 * length + 1);
      int flipped = random.nextInt(8 * length);
      Subnet subnet =
          Subnet.parse(InetAddress.getByAddress(bytes).getHostAddress() + "/" + bits).orElseThrow();
      assertThat(subnet.contains(InetAddress.getByAddress(bytes))).isTrue();
      assertThat(subnet.contains(InetAddress.getByAddress(new byte[20 - length]))).isFalse();
      bytes[flipped / 8] ^= (byte) (0x80 >> (flipped % 8));
      assertThat(subnet.contains(InetAddress.getByAddress(bytes))).isEqualTo(flipped >= bits);
    }
  }

  @Test
  void aListTakesInterfacesDevicesAndSubnetsAsPeopleTypeThem() {
    NetworkFilter filter = NetworkFilter.parse(" ib0.8001, mlx5_1 ,FD00:1::/64,10.1.0.0/16,");
    assertThat(filter.matches(on("ib0.8001", "fd99::1"), "")).isTrue();
    assertThat(filter.matches(on("eth1", "10.9.0.1"), "mlx5_1")).isTrue();
    assertThat(filter.matches(on("eth1", "fd00:1::7"), "")).isTrue();
    assertThat(filter.matches(on("eth1", "10.1.2.3"), "")).isTrue();
    assertThat(filter.matches(on("ib0", "10.9.0.1"), "mlx5_0")).isFalse();
    assertThat(NetworkFilter.parse("").matches(on("ib0", "10.9.0.1"), "")).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "10.0.0.0/33",
        "10.0.256.0/8",
        "10.0/8",
        "fe80::/64",
        "fd00::/129",
        "eth 0",
        "ib0;ib1"
      })
  void refusesAnythingElse(String text) {
    assertThatThrownBy(() -> NetworkFilter.parse(text))
        .isInstanceOf(IllegalArgumentException.class);
  }
}
