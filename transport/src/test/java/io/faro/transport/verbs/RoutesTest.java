package io.faro.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.transport.Deadline;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RoutesTest {
  private final Routes routes = new Routes();
  private final Map<Port, Integer> load = new HashMap<>();

  private static Routes.Source source(String device, String address, int rank) {
    return new Routes.Source(
        new LocalAddress(device, Subnet.literal(address).orElseThrow(), 24),
        new Port(device, 1, false, 100),
        rank);
  }

  private static String nameOf(Routes.Route route) {
    return route.from().port().device() + " " + route.to();
  }

  private Routes.Route connect(List<Routes.Route> all, Routes.Route... failed) {
    Routes.Route route =
        routes.best(all, List.of(failed), port -> load.getOrDefault(port, 0)).orElseThrow();
    load.merge(route.from().port(), 1, Integer::sum);
    return route;
  }

  @Test
  void theBestPortsArePairedBySubnetAndShareTheConnections() throws IOException {
    List<Routes.Route> all =
        Routes.between(
            List.of(
                source("a", "10.0.1.1", 0),
                source("b", "10.0.2.1", 0),
                source("slow", "10.0.9.1", 1)),
            Endpoint.parse("10.0.2.2:7,10.0.1.2:7,[fd00::2]:7;10.0.9.2:7"));
    assertThat(
            Stream.generate(() -> nameOf(connect(all)))
                .limit(40)
                .collect(Collectors.groupingBy(name -> name, Collectors.counting())))
        .isEqualTo(Map.of("a 10.0.1.2:7", 20L, "b 10.0.2.2:7", 20L));
  }

  @Test
  void fastCardsBehindRoutersComeBeforeSlowOnesInOneSubnet() throws IOException {
    List<Routes.Route> all =
        Routes.between(
            List.of(source("fast", "10.1.1.1", 0), source("slow", "10.0.9.1", 1)),
            Endpoint.parse("10.1.2.1:7;10.0.9.2:7"));
    Routes.Route first = connect(all);
    assertThat(nameOf(first)).isEqualTo("fast 10.1.2.1:7");
    assertThat(nameOf(connect(all, first))).isEqualTo("slow 10.0.9.2:7");
  }

  @Test
  void manyFastCardsThatCannotReachThePeerLeaveTimeForTheReserve() throws IOException {
    List<Routes.Source> own = new ArrayList<>(List.of(source("slow", "10.0.9.1", 1)));
    for (int card = 0; card < 8; card++) {
      own.add(source("fast" + card, "10.1." + card + ".1", 0));
    }
    for (String peer : List.of("10.0.9.2:7", "10.2.0.1:7,10.2.1.1:7,10.2.2.1:7;10.0.9.2:7")) {
      List<Routes.Route> all = Routes.between(own, Endpoint.parse(peer));
      Routes.Route first = connect(all);
      Routes.Route second = connect(all, first);
      assertThat(Stream.of(second, connect(all, first, second)).map(RoutesTest::nameOf))
          .contains("slow 10.0.9.2:7");
    }
  }

  @Test
  void aPairThatHasFailedComesLastButIsStillTried() throws IOException {
    List<Routes.Route> all =
        Routes.between(
            List.of(source("a", "10.0.1.1", 0)), Endpoint.parse("10.0.1.2:7,10.0.1.3:7"));
    routes.avoid(all.get(0));
    assertThat(Stream.generate(() -> connect(all)).limit(20)).containsOnly(all.get(1));
    assertThat(connect(all, all.get(1))).isEqualTo(all.get(0));
  }

  @Test
  void infiniBandComesFirstAndThenTheRate(@TempDir Path folder) throws IOException {
    Map<String, String> cards =
        Map.of(
            "front",
            "Ethernet/25 Gb/sec (1X EDR)",
            "soft",
            "Ethernet/2.5 Gb/sec",
            "roce",
            "Ethernet/400 Gb/sec",
            "ib",
            "InfiniBand/100 Gb/sec");
    for (Map.Entry<String, String> card : cards.entrySet()) {
      Path port = Files.createDirectories(folder.resolve(card.getKey() + "/ports/1"));
      Files.writeString(port.resolve("link_layer"), card.getValue().split("/", 2)[0] + "\n");
      Files.writeString(port.resolve("rate"), card.getValue().split("/", 2)[1] + "\n");
    }
    KernelDevices devices = new KernelDevices(folder);
    assertThat(
            devices.names().stream()
                .map(name -> devices.port(name, 1))
                .sorted(Port.BEST_FIRST)
                .map(Port::device))
        .containsExactly("ib", "roce", "front", "soft");
  }

  @Test
  void anAddressKeepsItsEndpoints() throws IOException {
    Random random = new Random(6);
    for (int round = 0; round < 500; round++) {
      List<Endpoint> endpoints = new ArrayList<>();
      for (int left = random.nextInt(6), rank = 0; left > 0; left--, rank += random.nextInt(2)) {
        byte[] bytes = new byte[random.nextBoolean() ? 4 : 16];
        random.nextBytes(bytes);
        endpoints.add(
            new Endpoint(
                new InetSocketAddress(InetAddress.getByAddress(bytes), random.nextInt(65536)),
                rank));
      }
      assertThat(Endpoint.parse(Endpoint.format(endpoints))).isEqualTo(endpoints);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "host:7",
        "10.0.0.1",
        "10.0.0.1:70000",
        "10.0.0.300:7",
        "[host]:7",
        "fd00::1:7",
        "10.0.0.1:7,"
      })
  void anythingElseIsRefused(String address) {
    assertThatThrownBy(() -> Endpoint.parse(address)).hasMessageContaining("Not an IP address");
  }

  @Test
  void afterARefusalThePeersNextPortIsTried() throws IOException {
    List<Routes.Source> own = List.of(source("a", "10.0.1.1", 0), source("b", "10.0.1.9", 0));
    Dial dial = new Dial(Endpoint.parse("10.0.1.2:7,10.0.1.3:7"), Deadline.afterMs(60_000));
    Routes.Route first = dial.nextRoute(routes, own, port -> 0);
    dial.noteFailure(first, new Dial.Refusal("status 28"));
    Routes.Route second = dial.nextRoute(routes, own, port -> 0);
    assertThat(second.to()).isNotEqualTo(first.to());
    dial.noteFailure(second, new Dial.Refusal("status 28"));
    assertThatThrownBy(() -> dial.nextRoute(routes, own, port -> 0)).hasMessage("status 28");
  }
}
