package io.faro.tools.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.spark.doctor.Finding;
import io.faro.transport.Budget;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.shm.ShmTransport;
import io.faro.transport.verbs.KernelDevices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DoctorTest {
  @TempDir Path root;

  private void write(String file, String text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), text + "\n");
  }

  private void port(String device, String state, String layer, String link, int mtu)
      throws IOException {
    String folder = "sys/class/infiniband/" + device;
    write(folder + "/ports/1/state", state);
    write(folder + "/ports/1/link_layer", layer);
    write(
        folder + (layer.equals("Ethernet") ? "/ports/1/gid_attrs/ndevs/0" : "/device/net/" + link),
        link);
    write("sys/class/net/" + link + "/mtu", Integer.toString(mtu));
  }

  private List<String> findings() {
    List<Finding> all =
        new Devices(
                new HostFiles(root), link -> link.equals("bare") ? List.of() : List.of("10.0.0.1"))
            .check();
    assertThat(all).allMatch(each -> each.fix().isEmpty() == (each.status() == Finding.Status.OK));
    return all.stream().map(each -> each.check() + " " + each.status()).toList();
  }

  @Test
  void eachTroubleOfADeviceComesWithAFix() throws IOException {
    assertThat(findings()).containsExactly("devices WARN");
    port("a", "1: DOWN", "Ethernet", "eth0", 9000);
    assertThat(findings()).containsExactly("devices FAIL", "port WARN");
    write("dev/infiniband/rdma_cm", "");
    port("b", "4: ACTIVE", "Ethernet", "bare", 9000);
    port("c", "4: ACTIVE", "Ethernet", "eth2", 1500);
    port("d", "4: ACTIVE", "InfiniBand", "ib0", 2044);
    assertThat(findings())
        .containsExactly(
            "devices OK",
            "port WARN",
            "port OK",
            "address WARN",
            "port OK",
            "address OK",
            "mtu WARN",
            "port OK",
            "address OK",
            "mtu OK");
  }

  @Test
  void efaIsNamedAsUnsupported() throws IOException {
    write("dev/infiniband/rdma_cm", "");
    port("rdmap16s27", "4: ACTIVE", "Unspecified", "eth0", 9000);
    write("sys/class/infiniband/rdmap16s27/device/vendor", "0x1d0f");
    assertThat(findings()).containsExactly("devices OK", "card WARN");
    KernelDevices devices = new KernelDevices(root.resolve("sys/class/infiniband"));
    assertThat(devices.whyNone().orElseThrow()).contains("only AWS EFA", "does not support");
    port("mlx5_0", "4: ACTIVE", "InfiniBand", "ib0", 2044);
    assertThat(devices.whyNone()).isEmpty();
  }

  @Test
  void lowLimitsAreNamed() {
    assertThat(HostChecks.memlock(64 << 10, "").detail()).isEqualTo("64 KiB, too little for RDMA");
    assertThat(HostChecks.memlock(8 << 20, "").fix()).contains("ulimit -l unlimited");
    assertThat(HostChecks.memlock(Long.MAX_VALUE, "").status()).isEqualTo(Finding.Status.OK);
    assertThat(HostChecks.mapCount(1000).fix()).contains("sysctl vm.max_map_count");
  }

  @Test
  void aKernelsNumberIsReadWhole() {
    assertThat(HostFiles.REAL.number("proc/sys/vm/max_map_count")).isGreaterThan(1000);
  }

  @Test
  void aVisitChecksEveryByte() throws IOException {
    Transport.Opener shm =
        receiver -> ShmTransport.open(root, new Secret("s"), new Budget(1 << 20, 16, 2), receiver);
    try (TransportProbe owner = new TransportProbe(shm);
        TransportProbe reader = new TransportProbe(shm)) {
      assertThat(reader.measure(owner.offer()).writeBytesPerSecond()).isPositive();
      String otherSeed = reader.offer().substring(0, 16) + owner.offer().substring(16);
      assertThatThrownBy(() -> reader.measure(otherSeed)).hasMessageContaining("wrong bytes");
    }
  }

  @Test
  void textStaysText() {
    assertThat(DoctorReport.quoted("a\"\\\né")).isEqualTo("\"a\\\"\\\\\\u000a\\u00e9\"");
    assertThat(new DoctorReport(List.of(Finding.ok("x", "a\033[2Jb")), List.of()).toText())
        .contains("a [2Jb");
  }

  @Test
  void aCapabilityThatOnlyRootCouldUseIsNamed() {
    String user = "CapEff:\t0000000000000000\nCapBnd:\t";
    assertThat(HostChecks.memlock(8 << 20, user + "00000000a80465fb").fix())
        .contains("works only for root");
    assertThat(HostChecks.memlock(8 << 20, user + "00000000a80425fb").fix()).contains("ulimit");
    assertThat(HostChecks.memlock(8 << 20, user + "000001ffffffffff").fix()).contains("ulimit");
  }

  @Test
  void aVirtualFunctionWithoutAGuidIsNamed() throws IOException {
    port("mlx5_2", "4: ACTIVE", "Ethernet", "eth0", 9000);
    Files.writeString(
        root.resolve("sys/class/infiniband/mlx5_2/node_guid"), "0000:0000:0000:0000\n");
    assertThat(findings()).contains("guid FAIL");
  }
}
