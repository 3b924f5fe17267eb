package io.faro.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.transport.Budget;
import io.faro.transport.Deadline;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.TransportContract;
import io.faro.transport.TransportKind;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Needs an RDMA device, so the integration tests run it inside guests. */
class VerbsContract extends TransportContract {
  VerbsContract() {
    super(TransportKind.VERBS);
  }

  private static Transport open(String network, int port, int trafficClass) throws IOException {
    return VerbsTransport.open(
        new VerbsOptions(network, "", port, trafficClass, 2),
        new Secret("options"),
        new Budget(1 << 20, 16, 4),
        (connection, message) -> {});
  }

  @Test
  void findsItsAddressByInterfaceOrSubnetAndTakesATrafficClass() throws Exception {
    try (Transport byName = open("rdma0", 0, 104);
        Transport bySubnet =
            open(
                "eth9, "
                    + System.getenv("RDMA_IP")
                    + "/"
                    + ("6".equals(System.getenv("GUEST_IP")) ? 64 : 24),
                0,
                104)) {
      assertThat(Endpoint.parse(byName.address() + "," + bySubnet.address()))
          .hasSize(2)
          .extracting(endpoint -> endpoint.socket().getAddress())
          .containsOnly(Subnet.literal(System.getenv("RDMA_IP")).orElseThrow());
      assertThat(byName.connect(bySubnet.address(), Deadline.afterMs(60_000)).get().isOpen())
          .isTrue();
    }
    assertThatThrownBy(() -> open("eth9", 0, -1)).hasMessageContaining("No IP address in 'eth9'");
  }

  @Test
  void namesAPortThatIsInUse() throws IOException {
    try (Transport first = open("", 7471, -1)) {
      assertThat(first.address()).endsWith(":7471");
      assertThatThrownBy(() -> open("", 7471, -1)).hasMessageContaining("port 7471 is in use");
    }
  }
}
